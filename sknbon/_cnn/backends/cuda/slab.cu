// What all kernels share. The .cu files are joined into one source, which includes no header.
//
// A warp works on one slab of 64 filters, and each lane on two neighbours. So a warp reads a
// row of weights as 256 adjacent bytes, and sums over a row need no shared memory. Blocks are
// (LANES, warps) threads. network.py, regions.py and backend.py give the arrays' layouts.

constexpr int LANES = 32;
constexpr int SLAB = 2 * LANES;
constexpr unsigned ALL_LANES = 0xffffffffu;

struct alignas(8) Pair {
    float x, y;
};

__device__ inline Pair operator+(Pair a, Pair b) { return {a.x + b.x, a.y + b.y}; }
__device__ inline Pair operator-(Pair a, Pair b) { return {a.x - b.x, a.y - b.y}; }
__device__ inline Pair operator*(float a, Pair b) { return {a * b.x, a * b.y}; }

// `value` where `test` is above zero, and else zero.
__device__ inline Pair where_positive(Pair test, Pair value) {
    return {test.x > 0 ? value.x : 0.f, test.y > 0 ? value.y : 0.f};
}

// This lane's place in a table of rows of one slab.
__device__ inline long long place(long long row) { return row * SLAB + 2 * threadIdx.x; }

__device__ inline Pair load(const float* table, long long row) {
    return *reinterpret_cast<const Pair*>(table + place(row));
}

__device__ inline void store(float* table, long long row, Pair value) {
    *reinterpret_cast<Pair*>(table + place(row)) = value;
}

// The sum over the warp, with the same bits in every lane.
template <typename T>
__device__ inline T warp_sum(T value) {
    for (int gap = LANES / 2; gap; gap /= 2) value += __shfl_xor_sync(ALL_LANES, value, gap);
    return value;
}

__device__ inline float dot(Pair a, Pair b) { return warp_sum(a.x * b.x + a.y * b.y); }

// One step of AdaGrad on a row that this warp owns.
__device__ inline void step_row(float* table, float* history, long long row, Pair gradient,
                                float rate) {
    float squares = dot(gradient, gradient) / SLAB;
    if (threadIdx.x == 0) squares = history[row] += squares;
    squares = __shfl_sync(ALL_LANES, squares, 0);
    store(table, row, load(table, row) - rate / sqrtf(squares) * gradient);
}

// The same bits as random_bits in _runtime/random.py.
__device__ inline unsigned random_bits(unsigned key, unsigned position) {
    unsigned z = key + position * 0x9E3779B9u;
    z = (z ^ (z >> 16)) * 0x85EBCA6Bu;
    z = (z ^ (z >> 13)) * 0xC2B2AE35u;
    return z ^ (z >> 16);
}

// Any grid of blocks in one dimension.
extern "C" __global__ void scale(const float* source, float factor, long long size, float* target) {
    const long long n_threads = (long long)gridDim.x * blockDim.x;
    for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < size; i += n_threads)
        target[i] = factor * source[i];
}
