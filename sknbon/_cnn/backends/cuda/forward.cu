// From words to scores. Responses live in registers: nothing is stored for a region.

struct Pooling {
    int is_max;
    Pair value = {0, 0};
    int winner_x = 0, winner_y = 0;

    __device__ void merge(Pair other, int other_x, int other_y) {
        if (!is_max) {
            value = value + where_positive(other, other);
            return;
        }
        if (other.x > value.x) value.x = other.x, winner_x = other_x;
        if (other.y > value.y) value.y = other.y, winner_y = other_y;
    }

    __device__ void respond(int start, int, Pair response) { merge(response, start, start); }
    __device__ void enter(int, int) {}
    __device__ void leave(int, int) {}
    __device__ void end_run() {}
};

// Convolve, pool, apply dropout, and write this slab's share of the top layer's products.
// The grid is (cells, slabs), and a block is (LANES, WARPS). The outputs have room for
// `capacity` cells a slab. `first_slab` counts over all branches.
extern "C" __global__ void __launch_bounds__(LANES* WARPS, 2)
    pool(BRANCH_PARAMETERS, const float* filters, const float* side, float scale, int is_max,
         const float* top, int n_outputs, int first_slab, unsigned key, unsigned threshold,
         float boost, int capacity, float* pooled, float* kept, int* winners, float* shares) {
    __shared__ Pair values[WARPS][LANES];
    __shared__ int best[WARPS][2][LANES];
    const Cell cell = THIS_CELL;
    const int lane = threadIdx.x, warp = threadIdx.y;

    Pooling own{is_max};
    walk(cell, filters, side, own);
    values[warp][lane] = own.value;
    best[warp][0][lane] = own.winner_x;
    best[warp][1][lane] = own.winner_y;
    __syncthreads();
    Pooling all{is_max};
    for (int w = 0; w < WARPS; w++) all.merge(values[w][lane], best[w][0][lane], best[w][1][lane]);
    const Pair value = (is_max ? scale : scale * cell.one_in_regions()) * all.value;

    const unsigned text_key = random_bits(key, unsigned(cell.text));
    const unsigned feature = ((first_slab + blockIdx.y) * n_units + cell.unit) * SLAB + 2 * lane;
    const Pair stays = {random_bits(text_key, feature) >= threshold ? boost * value.x : 0.f,
                        random_bits(text_key, feature + 1) >= threshold ? boost * value.y : 0.f};
    const long long out = (long long)blockIdx.y * capacity + blockIdx.x;
    if (warp == 0) {
        store(pooled, out, value);
        store(kept, out, stays);
        winners[place(out)] = all.winner_x;
        winners[place(out) + 1] = all.winner_y;
    }
    const long long first_output = ((long long)blockIdx.y * n_units + cell.unit) * n_outputs;
    for (int k = warp; k <= n_outputs; k += WARPS) {
        const float share = k < n_outputs ? dot(stays, load(top, first_output + k)) : dot(value, value);
        if (lane == 0) shares[out * (n_outputs + 1) + k] = share;
    }
}

// Add up the slabs' shares, and write the scores. One block for each text, in one dimension.
extern "C" __global__ void score(const float* shares, const float* intercept, int n_branches,
                                 int n_slabs, int n_units, int n_outputs, int capacity, float* sums,
                                 float* scores) {
    const long long width = n_outputs + 1, first = (long long)blockIdx.x * n_units * width;
    const long long layer = capacity * width;  // the numbers of one slab, or of one branch's sums
    for (int branch = 0; branch < n_branches; branch++) {
        for (long long i = first + threadIdx.x; i < first + n_units * width; i += blockDim.x) {
            float sum = 0;
            for (int slab = 0; slab < n_slabs; slab++)
                sum += shares[(branch * n_slabs + slab) * layer + i];
            sums[branch * layer + i] = i % width == n_outputs ? sqrtf(1 + sum) : sum;
        }
    }
    __syncthreads();
    for (int output = threadIdx.x; output < n_outputs; output += blockDim.x) {
        float value = intercept[output];
        for (int branch = 0; branch < n_branches; branch++) {
            for (int unit = 0; unit < n_units; unit++) {
                const float* own = sums + branch * layer + first + unit * width;
                value += own[output] / own[n_outputs];
            }
        }
        scores[(long long)blockIdx.x * n_outputs + output] = value;
    }
}
