// Assertions for the C and C++ tests, which hold in release builds too.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                      \
  do {                                                                        \
    if (!(condition)) {                                                       \
      fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      exit(1);                                                                \
    }                                                                         \
  } while (0)

#define OK(call) CHECK((call) == GLB_OK)
#define CHECK_NEAR(actual, expected) CHECK(fabs((actual) - (expected)) < 1e-6)
