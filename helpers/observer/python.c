/* Notes a Python program's failures, and torchrun's workers.
 *
 * It enters the interpreter through an audit hook, which unlike sitecustomize or a variable takes
 * nothing from the program and works under -I and -S. The rest is in python_hooks.py, which is
 * compiled only in a worker, when pytest is imported, or when an exception ends the program. */
#include "helpers/observer/python.h"

#include "helpers/observer/ancestors.h"
#include "helpers/observer/launch_variables.h"
#include "helpers/observer/mpi_state.h"
#include "helpers/observer/python_api.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_FAILURES_NOTED = 16 };

#define WORKER_VARIABLE "RANKGRID_OBSERVER_WORKER"

extern const char python_hooks_py[];

static pid_t worker;
static Text exit_note;
static int failures;

/* torchrun */

static int variable_as_number(const char *name)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : -1;
}

int python_torchrun_rank(void)
{
    return observer.self_launched && getenv(TORCHRUN_VARIABLE) ? variable_as_number("RANK") : -1;
}

bool python_is_worker(void)
{
    return worker == getpid();
}

static void note_exit(int status, void *unused)
{
    (void)unused;
    if (status == 0 || !python_is_worker())
        return;
    if (exit_note.length == 0)
        note_begin(&exit_note, "exit");
    note_number(&exit_note, "code", status);
    note_write(&exit_note);
}

/* A worker's children inherit its variables, so the first interpreter marks itself. */
static void start_worker(void)
{
    int marked = variable_as_number(WORKER_VARIABLE);
    if (marked >= 0 && marked != getpid())
        return;
    note_event("worker");
    if (!Py_IsInitialized)
        return;
    worker = getpid();
    Text pid;
    text_clear(&pid);
    text_add_number(&pid, worker);
    setenv(WORKER_VARIABLE, pid.text, 1);
    on_exit(note_exit, NULL);
}

/* What python_hooks.py calls */

static int world_size(void)
{
    if (observer.forked)
        return 0;
    return python_is_worker() ? variable_as_number("WORLD_SIZE") : mpi.size;
}

/* note_failure(test, summary, frames). Tests start programs that fail on purpose. */
static PyObject *note_failure(PyObject *self, PyObject *arguments)
{
    (void)self;
    const char *test, *summary, *frames;
    if (!PyArg_ParseTuple(arguments, "sss", &test, &summary, &frames))
        return NULL;
    bool is_rank = world_size() > 1 || python_is_worker() ||
                   (*test && !observer.forked && ancestors_starter() == STARTED_BY_SCRIPTS);
    if (is_rank && failures++ < MAX_FAILURES_NOTED) {
        Text note;
        note_begin(&note, "exception");
        note_string(&note, "name", test);
        note_string(&note, "error", summary);
        note_lines(&note, "text", frames);
        note_write(&note);
    }
    return Py_BuildValue("");
}

/* begin_exit(): Python closes a worker's connections before it exits, and its peers then fail. So
 * the exit has the time at which it began. */
static PyObject *begin_exit(PyObject *self, PyObject *arguments)
{
    (void)self, (void)arguments;
    note_begin(&exit_note, "exit");
    return Py_BuildValue("");
}

static void replace_file(const char *path, const Text *text)
{
    int fd = open_directly(path, O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0)
        return;
    (void)!write(fd, text->text, text->length);
    close(fd);
}

/* set_place(text): where the process is now, or "" if an exception is ending it. */
static PyObject *set_place(PyObject *self, PyObject *arguments)
{
    (void)self;
    const char *place;
    if (!PyArg_ParseTuple(arguments, "s", &place))
        return NULL;
    /* A worker that torchrun may start again has not failed for good. */
    if (world_size() > 1 && variable_as_number("TORCHELASTIC_MAX_RESTARTS") <= 0) {
        Text state, path;
        note_begin(&state, "place");
        note_number(&state, "parent", getppid());
        note_number(&state, "world_size", world_size());
        note_number(&state, "failures", failures);
        note_string(&state, "place", place);
        text_add(&state, "}");
        text_set_process_path(&path, PYTHON_PLACE_PREFIX);
        replace_file(path.text, &state);
        text_set_scratch_path(&path, PYTHON_FAILED_FILE);
        if (failures > 0)
            replace_file(path.text, &state);
    }
    return Py_BuildValue("");
}

/* The audit hook */

static PyObject *load_hooks(void)
{
    static PyMethodDef functions[] = { { "note_failure", note_failure, METH_VARARGS, NULL },
                                       { "set_place", set_place, METH_VARARGS, NULL },
                                       { "begin_exit", begin_exit, METH_VARARGS, NULL },
                                       { 0 } };
    PyObject *module = PyModule_New("_rankgrid");
    PyObject *globals = module ? PyModule_GetDict(module) : NULL;
    if (!globals || PyModule_AddFunctions(module, functions) != 0 ||
        PyDict_SetItemString(globals, "__builtins__", PyEval_GetBuiltins()) != 0)
        return NULL;
    PyObject *code = Py_CompileString(python_hooks_py, "<frozen rankgrid>", PY_FILE_INPUT);
    PyObject *result = code ? PyEval_EvalCode(code, globals, globals) : NULL;
    Py_DecRef(code);
    Py_DecRef(result);
    return result ? module : NULL;
}

static void call_hook(const char *name, PyObject *arguments)
{
    static PyObject *hooks;
    if (!hooks)
        hooks = load_hooks();
    if (hooks)
        Py_DecRef(PyObject_CallMethod(hooks, name, "OO", hooks, arguments));
    PyErr_Clear();
}

/* A program that embeds Python has no event of running, and may well go on after an exception. */
static int on_event(const char *event, PyObject *arguments, void *unused)
{
    (void)unused;
    static const char *const running[] = { "cpython.run_", NULL };
    static const char *const of_pytest[] = { "_pytest.", NULL };
    static bool is_running;
    int saved_errno = errno;
    if (!is_running && has_any_prefix(event, running)) {
        is_running = true;
        python_stacks_prepare();
        if (python_is_worker())
            call_hook("on_worker_start", arguments);
    } else if (is_running && strcmp(event, "import") == 0) {
        const char *module = PyUnicode_AsUTF8(PyTuple_GetItem(arguments, 0));
        if (has_any_prefix(module, of_pytest))
            call_hook("on_pytest_import", arguments);
        else if (!module)
            PyErr_Clear();
    } else if (is_running && strcmp(event, "sys.excepthook") == 0 && !PyEval_GetFrame()) {
        call_hook("on_uncaught", arguments);
    }
    errno = saved_errno;
    return 0;
}

void python_start(void)
{
    if (python_torchrun_rank() >= 0)
        start_worker();
    if (PySys_AddAuditHook)
        PySys_AddAuditHook(on_event, NULL);
}
