// What programs compiled against version 0.1.0 rely on. Lines may be added here, but never changed.
#include <glb_fast.h>

#define SAME(actual, released) _Static_assert((actual) == (released), #actual " is not as released")
#define FIELD(type, name, offset, size) \
  SAME(offsetof(type, name), offset);   \
  SAME(sizeof(((type*)0)->name), size)

#ifdef __LP64__
SAME(sizeof(glb_status), 4);

SAME(sizeof(glb_options), 96);
FIELD(glb_options, family, 0, 4);
FIELD(glb_options, tuning, 4, 4);
FIELD(glb_options, explore, 8, 4);
FIELD(glb_options, seeded, 12, 4);
FIELD(glb_options, seed, 16, 8);
FIELD(glb_options, norm_bound, 24, 8);
FIELD(glb_options, regularization, 32, 8);
FIELD(glb_options, step_size, 40, 8);
FIELD(glb_options, radius, 48, 8);
FIELD(glb_options, dispersion, 56, 8);
FIELD(glb_options, half_life, 64, 8);
FIELD(glb_options, confidence_scale, 72, 8);
FIELD(glb_options, delta, 80, 8);
FIELD(glb_options, epsilon, 88, 8);

SAME(sizeof(glb_info), 64);
FIELD(glb_info, kind, 0, 4);
FIELD(glb_info, family, 4, 4);
FIELD(glb_info, guaranteed, 8, 4);
FIELD(glb_info, dim, 16, 8);
FIELD(glb_info, models, 24, 8);
FIELD(glb_info, coefficients, 32, 8);
FIELD(glb_info, outcomes, 40, 8);
FIELD(glb_info, rounds, 48, 8);
FIELD(glb_info, alarms, 56, 8);

SAME(sizeof(glb_label), 16);
FIELD(glb_label, text, 0, 8);
FIELD(glb_label, number, 8, 8);
#endif

SAME(GLB_OK, 0);
SAME(GLB_INVALID_ARGUMENT, 1);
SAME(GLB_WRONG_KIND, 2);
SAME(GLB_UNKNOWN_ARM, 3);
SAME(GLB_OVER_LIMIT, 4);
SAME(GLB_BAD_SNAPSHOT, 5);
SAME(GLB_IO_ERROR, 6);
SAME(GLB_OUT_OF_MEMORY, 7);
SAME(GLB_INTERNAL_ERROR, 8);

SAME(GLB_LOGISTIC, 0);
SAME(GLB_POISSON, 1);
SAME(GLB_GAUSSIAN, 2);

SAME(GLB_PRACTICAL, 0);
SAME(GLB_THEOREM, 1);
SAME(GLB_CERTIFIED, 2);

SAME(GLB_UCB, 0);
SAME(GLB_THOMPSON, 1);

SAME(GLB_SHARED, 0);
SAME(GLB_CONTEXTUAL, 1);
SAME(GLB_DUELING, 2);
SAME(GLB_MULTINOMIAL, 3);
SAME(GLB_ASSORTMENT, 4);

SAME(GLB_NO_PURCHASE, -1);

// A static assertion cannot compare doubles.
int main(void) { return GLB_AUTO == -1e308 ? 0 : 1; }
