// Just enough of CUDA to run our kernels on one CPU thread.
//
// Blocks run one after another. Each thread of a block is a fiber that runs until it has to wait
// at a barrier or a shuffle, so a missing barrier shows as a wrong result.
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)

using std::max;
using std::min;

struct Index {
    unsigned x, y, z;
};
static Index threadIdx, blockIdx, blockDim, gridDim;

namespace shim {

struct Barrier {
    unsigned arrived = 0, opened = 0;
};

struct Fiber {
    void* place[5];  // where it goes on, if it is_started
    bool is_started, is_done;
    Barrier* barrier;  // what it waits for, until that has opened more than `ticket` times
    unsigned ticket;
};

constexpr unsigned MOST_THREADS = 1024, STACK = 1 << 16;
static void* scheduler[5];
static Fiber fibers[MOST_THREADS];
static char stacks[MOST_THREADS][STACK];
static Barrier block_barrier, warp_barriers[MOST_THREADS / 32];
static double mailboxes[2][MOST_THREADS];  // two, so that a shuffle needs only one barrier
static unsigned self, n_threads;
static std::function<void()> body;

// swapcontext would make a system call for each switch, and take most of the tests' time.
[[gnu::noinline]] static void jump(void** to) { __builtin_longjmp(to, 1); }
[[gnu::noinline]] static void transfer(void** from, void** to) {
    if (!__builtin_setjmp(from)) jump(to);
}

static void wait(Barrier& barrier, unsigned n_members) {
    fibers[self].barrier = &barrier;
    fibers[self].ticket = barrier.opened;
    if (++barrier.arrived == n_members) barrier.arrived = 0, barrier.opened++;
    transfer(fibers[self].place, scheduler);
}

// Return what every lane of the warp has offered.
static const double* exchange(double value) {
    Barrier& barrier = warp_barriers[self / 32];
    double* box = mailboxes[barrier.opened % 2];
    box[self] = value;
    wait(barrier, 32);
    return box + self / 32 * 32;
}

static void enter() {
    for (;;) {  // a fiber that is done serves the next block too
        body();
        fibers[self].is_done = true;
        transfer(fibers[self].place, scheduler);
    }
}

[[gnu::noinline]] static void start() {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stacks[self], 0, STACK};
    makecontext(&context, enter, 0);
    fibers[self].is_started = true;
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

// Return false if some threads wait for others that never come. A warp runs as far as it can
// before the next one starts.
static bool run_block(bool backwards) {
    block_barrier = {};
    for (unsigned i = 0; i < n_threads; i++) {
        Fiber& fiber = fibers[i];
        fiber.is_started &= fiber.is_done;  // or else it was left at a barrier
        fiber.is_done = false, fiber.barrier = nullptr, warp_barriers[i / 32] = {};
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (unsigned first = 0; first < n_threads;) {
            bool warp_moved = false;
            for (unsigned i = first; i < first + 32; i++) {
                self = backwards ? n_threads - 1 - i : i;
                Fiber& fiber = fibers[self];
                if (fiber.is_done || (fiber.barrier && fiber.barrier->opened == fiber.ticket)) continue;
                threadIdx = {self % blockDim.x, self / blockDim.x, 0};
                fiber.is_started ? transfer(scheduler, fiber.place) : start();
                moved = warp_moved = true;
            }
            if (!warp_moved) first += 32;
        }
    }
    return std::all_of(fibers, fibers + n_threads, [](Fiber& fiber) { return fiber.is_done; });
}

template <typename... Parameters, size_t... I>
void call(void (*kernel)(Parameters...), void** arguments, std::index_sequence<I...>) {
    kernel(*static_cast<Parameters*>(arguments[I])...);
}

// As in the driver's API, `arguments` points at each argument's bytes.
template <typename... Parameters>
bool launch(void (*kernel)(Parameters...), const unsigned* shape, void** arguments, bool backwards) {
    gridDim = {shape[0], shape[1], 1}, blockDim = {shape[2], shape[3], 1};
    n_threads = blockDim.x * blockDim.y;
    body = [&] { call(kernel, arguments, std::index_sequence_for<Parameters...>()); };
    for (unsigned i = 0, n_blocks = gridDim.x * gridDim.y; i < n_blocks; i++) {
        const unsigned block = backwards ? n_blocks - 1 - i : i;
        blockIdx = {block % gridDim.x, block / gridDim.x, 0};
        if (!run_block(backwards)) return false;
    }
    return true;
}

// A parameter's type as NumPy spells it, after a star if it is a pointer: "*f4".
template <typename T>
std::string spell() {
    using Value = std::remove_pointer_t<T>;
    const char* kind = std::is_floating_point_v<Value> ? "f" : std::is_signed_v<Value> ? "i" : "u";
    return std::string(std::is_pointer_v<T> ? "*" : "") + kind + std::to_string(sizeof(Value)) + " ";
}

template <typename... Parameters>
std::string signature(void (*)(Parameters...)) {
    return (spell<Parameters>() + ...);
}

}  // namespace shim

#define EXPORT(kernel)                                                                         \
    extern "C" bool launch_##kernel(const unsigned* shape, void** arguments, bool backwards) { \
        return shim::launch(kernel, shape, arguments, backwards);                              \
    }                                                                                          \
    extern "C" const char* signature_##kernel() {                                              \
        static const std::string text = shim::signature(kernel);                               \
        return text.c_str();                                                                   \
    }

inline void __syncthreads() { shim::wait(shim::block_barrier, shim::n_threads); }

template <typename T>
T __shfl_sync(unsigned, T value, int lane) {
    return T(shim::exchange(value)[lane]);
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int gap) {
    return __shfl_sync(mask, value, shim::self % 32 ^ gap);
}

inline unsigned __ballot_sync(unsigned, bool vote) {
    const double* votes = shim::exchange(vote);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; lane++) bits |= unsigned(votes[lane]) << lane;
    return bits;
}

inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline long long __float2ll_rn(float value) { return llrintf(value); }

// There is no atomicAdd for floats here, so a kernel that uses one does not compile.
inline void atomicAdd(unsigned long long* sum, unsigned long long value) { *sum += value; }
