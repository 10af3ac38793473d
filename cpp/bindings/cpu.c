// Says which of the builds that we hold this processor can run, before any of them is loaded.
#include <Python.h>

static struct PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT, .m_name = "_cpu"};

PyMODINIT_FUNC PyInit__cpu(void) {
  int avx2 = 0;
#ifdef GLB_FAST_HAS_AVX2
  avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
  PyObject* module = PyModule_Create(&definition);
  if (module && PyModule_AddIntConstant(module, "avx2", avx2) < 0) Py_CLEAR(module);
  return module;
}
