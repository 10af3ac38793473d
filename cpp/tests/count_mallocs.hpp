// Replaces glibc's allocator with one that counts. Eigen's own guard misses some calls, and operator new
// never sees Eigen's. Include it in one file of a program.
#pragma once

#include <cstdlib>

inline volatile long mallocs = 0;

extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t size) noexcept {
  mallocs = mallocs + 1;
  return __libc_malloc(size);
}
void* calloc(size_t count, size_t size) noexcept {
  mallocs = mallocs + 1;
  return __libc_calloc(count, size);
}
void* realloc(void* old, size_t size) noexcept {
  mallocs = mallocs + 1;
  return __libc_realloc(old, size);
}
void* aligned_alloc(size_t align, size_t size) noexcept {
  mallocs = mallocs + 1;
  return __libc_memalign(align, size);
}
}
