# CC=mdhcc builds a C extension under pip. $PYTHON has pip and setuptools.
. "$(dirname "${BASH_SOURCE[0]}")/lib.bash"
use_host gcc
quick_project
cat >module.c <<'C'
#include <Python.h>
#include "kern.h"
static PyObject *run(PyObject *self, PyObject *none) { return PyLong_FromLong(checksum()); }
static PyMethodDef methods[] = {{"run", run, METH_NOARGS}, {0}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "demo", 0, -1, methods};
PyMODINIT_FUNC PyInit_demo(void) { return PyModule_Create(&module); }
C
cat >setup.py <<'P'
from setuptools import Extension, setup
setup(name="demo", version="1", ext_modules=[Extension("demo", ["module.c", "kern.c"])])
P
[ -f "$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ] || missing Python.h
CC=$MDHCC ok "$PYTHON" -m pip install --no-index --no-build-isolation --no-cache-dir --target site .
PYTHONPATH=site optimised "$PYTHON" -c 'import demo; print(131, demo.run())'
