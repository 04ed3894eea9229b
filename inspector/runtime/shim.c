/* Forwards a program's CUDA calls and its segmentation faults to cuinspect, and carries out cuinspect's commands.
   host.py has the other end. shim.py prepends the constants and appends one function for each imported call. */
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

typedef uint64_t word;
typedef struct { uint32_t x, y, z; } dim3;
typedef struct { word values[3]; } extent;
typedef struct { word values[4]; } pitched_pointer;

struct message { word thread; char name[NAME_BYTES]; char arguments[ARGUMENT_BYTES]; void *frames[FRAMES]; };
struct command { word code, a, b, c, d; };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int channel = -1;
static pid_t owner;

static void fail(const char *message) {
    fprintf(stderr, "cuinspect: %s\n", message);
    _exit(2);
}

static void send_message(const struct message *message) {
    while (send(channel, message, sizeof *message, MSG_NOSIGNAL) < 0)
        if (errno != EINTR) _exit(2);
}

static word carry_out_commands(void) {
    static const struct message done;
    for (struct command c;;) {
        ssize_t size = recv(channel, &c, sizeof c, 0);
        if (size < 0 && errno == EINTR) continue;
        if (size != sizeof c) _exit(2);
        switch (c.code) {
        case RETURN: return c.a;
        case COPY: memcpy((void *)c.a, (void *)c.b, c.c); break;
        case PROTECT: mprotect((void *)c.a, c.b, c.c); break;
        case PRINT: fwrite((void *)c.a, 1, c.b, c.c ? stderr : stdout); break;
        case CALL: ((void (*)(word, word, word))c.a)(c.b, c.c, c.d); break;
        }
        send_message(&done);
    }
}

static void on_fault(int number, siginfo_t *info, void *context);

/* It runs before the constructors that register the program's kernels. */
__attribute__((constructor(101))) static void connect_to_cuinspect(void) {
    const char *descriptors = getenv("CUINSPECT_RUNTIME");
    int memory;
    if (!descriptors || sscanf(descriptors, "%d,%d", &channel, &memory) != 2)
        fail("this program can only be started by `cuinspect run`, and cannot start copies of itself.");
    unsetenv("CUINSPECT_RUNTIME");
    fcntl(channel, F_SETFD, FD_CLOEXEC);
    if (mmap((void *)SHARED_START, SHARED_BYTES, PROT_NONE, MAP_SHARED, memory, 0) != (void *)SHARED_START)
        fail("cannot reserve address space for pinned and managed memory.");
    close(memory);
    mprotect((void *)SHARED_START, STAGING_BYTES, PROT_READ | PROT_WRITE);
    owner = getpid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_DATA, &(struct rlimit){HOST_MEMORY_BYTES, HOST_MEMORY_BYTES});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setvbuf(stdout, NULL, _IOLBF, 0); /* as on a terminal */
    backtrace(&(void *){0}, 1); /* the first call loads a library, which a signal handler must not do */
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER}, NULL);
}

__attribute__((noinline)) static word forward(const char *name, const void *arguments, size_t size) {
    int saved_errno = errno;
    struct message message = {syscall(SYS_gettid)};
    if (getpid() != owner) fail("a forked process cannot use CUDA.");
    strncpy(message.name, name, NAME_BYTES - 1);
    memcpy(message.arguments, arguments, size);
    backtrace(message.frames, FRAMES);
    pthread_mutex_lock(&lock);
    send_message(&message);
    word result = carry_out_commands();
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
    return result;
}

/* Returning retries the access, which either succeeds now or crashes in the usual way. */
static void on_fault(int number, siginfo_t *info, void *context) {
    word arguments[] = {(word)info->si_addr, 0};
#ifdef __x86_64__
    arguments[1] = (((ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] & 2) != 0; /* whether it was a write */
#endif
    if (getpid() != owner || !forward(FAULT, arguments, sizeof arguments)) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

/* libcu++ loads the driver by itself, which would reach a real GPU that knows nothing of this program. */
void *__real_dlopen(const char *file, int mode);
void *__wrap_dlopen(const char *file, int mode) {
    if (file && strstr(file, "libcuda.so")) forward("dlopen(libcuda.so)", "", 0);
    return __real_dlopen(file, mode);
}
