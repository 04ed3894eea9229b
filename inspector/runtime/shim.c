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

/* The sizes of the heap's live blocks, so that a copy which overruns one is found. A collision only loses an entry. */
static struct block { void *start; size_t size; } blocks[65521];
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t), __libc_free(void *);

static struct block *entry(void *start) { return &blocks[(word)start % (sizeof blocks / sizeof *blocks)]; }
static void *remember(void *start, size_t size) { *entry(start) = (struct block){start, size}; return start; }
static size_t size_of_block(void *start) { return entry(start)->start == start ? entry(start)->size : 0; }
__attribute__((weak)) void *malloc(size_t size) { return remember(__libc_malloc(size), size); }
__attribute__((weak)) void *calloc(size_t n, size_t size) { return remember(__libc_calloc(n, size), n * size); }
__attribute__((weak)) void *realloc(void *p, size_t size) { return remember(__libc_realloc(remember(p, 0), size), size); }
__attribute__((weak)) void free(void *p) { __libc_free(remember(p, 0)); }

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
        case MEASURE: *(word *)SHARED_START = size_of_block((void *)c.a); break;
        }
        send_message(&done);
    }
}

static void on_fault(int number, siginfo_t *info, void *context);
static void on_step(int number, siginfo_t *info, void *context);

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
    static char spare_stack[1 << 18]; /* for when the fault is a stack overflow */
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
    action.sa_sigaction = on_step;
    sigaction(SIGTRAP, &action, NULL);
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

#ifdef __x86_64__
#define REGISTER(name) (((ucontext_t *)context)->uc_mcontext.gregs[REG_##name])
#else
#define REGISTER(name) (*(word[]){0})
#endif
#define WAS_WRITE 0x2
#define TRAP_FLAG 0x100

static void crash(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

/* Returning retries the access. With the trap flag, on_step follows that one instruction. */
static void on_fault(int number, siginfo_t *info, void *context) {
    word arguments[] = {(word)info->si_addr, REGISTER(ERR) & WAS_WRITE, REGISTER(RSP)};
    word answer = getpid() == owner ? forward(FAULT, arguments, sizeof arguments) : CRASH;
    if (answer == CRASH) crash(number);
    if (answer == STEP) REGISTER(EFL) |= TRAP_FLAG;
}

static void on_step(int number, siginfo_t *info, void *context) {
    if (!(REGISTER(EFL) & TRAP_FLAG)) crash(number);
    REGISTER(EFL) &= ~TRAP_FLAG;
    forward(STEPPED, "", 0);
}

/* libcu++ loads the driver by itself, which would reach a real GPU that knows nothing of this program. */
void *__real_dlopen(const char *file, int mode);
void *__wrap_dlopen(const char *file, int mode) {
    if (file && strstr(file, "libcuda.so")) forward("dlopen(libcuda.so)", "", 0);
    return __real_dlopen(file, mode);
}
