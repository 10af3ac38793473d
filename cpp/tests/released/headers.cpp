// The header paths that are promised. As a second translation unit, it also catches a missing `inline`.
#include <glb_fast/bandits/assortment.hpp>
#include <glb_fast/bandits/contextual.hpp>
#include <glb_fast/bandits/dueling.hpp>
#include <glb_fast/bandits/labels.hpp>
#include <glb_fast/bandits/multinomial.hpp>
#include <glb_fast/bandits/record.hpp>
#include <glb_fast/bandits/shared.hpp>
#include <glb_fast/glb_fast.hpp>
