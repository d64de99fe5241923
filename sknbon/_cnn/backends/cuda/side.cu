// The filters' responses to side inputs, at each token of a batch, and their gradients.
// Both are (slabs, n_places, SLAB). The last two kernels' grid is (texts, slabs), a block is
// (LANES, WARPS), and a warp takes every WARPS-th token of its text.

// Write where each text starts among the batch's tokens, and then their number. One thread works.
extern "C" __global__ void place_texts(const long long* rows, const long long* offsets, int n_texts,
                                       long long* places) {
    if (threadIdx.x) return;
    places[0] = 0;
    for (int i = 0; i < n_texts; i++) places[i + 1] = places[i] + offsets[rows[i] + 1] - offsets[rows[i]];
}

#define SIDE_PARAMETERS                                                                          \
    const long long *rows, const long long *offsets, const long long *places, long long n_places, \
        const int *spellings, const long long *subword_offsets, const int *subwords,             \
        const signed char *regions, int n_subwords, int n_components, float unit

extern "C" __global__ void __launch_bounds__(LANES* WARPS, 2)
    respond_to_side(SIDE_PARAMETERS, const float* weights, float* responses) {
    const long long text = rows[blockIdx.x], length = offsets[text + 1] - offsets[text];
    const long long first_row = (long long)blockIdx.y * (n_subwords + n_components);
    for (long long i = threadIdx.y; i < length; i += WARPS) {
        const long long token = offsets[text] + i;
        const long long* range = subword_offsets + spellings[token];
        Pair response = {0, 0};
        for (long long k = range[0]; k < range[1]; k++)
            response = response + load(weights, first_row + subwords[k]);
        response = 2 / sqrtf(max(1, int(range[1] - range[0]))) * response;
        for (int k = 0; k < n_components; k++) {
            const float input = unit * regions[token * n_components + k];
            response = response + input * load(weights, first_row + n_subwords + k);
        }
        store(responses, blockIdx.y * n_places + places[blockIdx.x] + i, response);
    }
}

// Share out the tokens' gradients among the rows of their inputs, and clear them.
extern "C" __global__ void __launch_bounds__(LANES* WARPS, 2)
    gather_side(SIDE_PARAMETERS, unsigned long long* gradients, unsigned long long* pending,
                unsigned char* touched) {
    const long long text = rows[blockIdx.x], length = offsets[text + 1] - offsets[text];
    const long long first_row = (long long)blockIdx.y * (n_subwords + n_components);
    const Pending to_rows{pending, touched};
    for (long long i = threadIdx.y; i < length; i += WARPS) {
        unsigned long long* own = gradients + place(blockIdx.y * n_places + places[blockIdx.x] + i);
        if (!own[0] && !own[1]) continue;
        const Pair gradient = {(long long)own[0] / FIXED_ONE, (long long)own[1] / FIXED_ONE};
        own[0] = own[1] = 0;
        const long long token = offsets[text] + i;
        const long long* range = subword_offsets + spellings[token];
        const Pair share = 2 / sqrtf(max(1, int(range[1] - range[0]))) * gradient;
        for (long long k = range[0]; k < range[1]; k++) to_rows.add(first_row + subwords[k], share);
        for (int k = 0; k < n_components; k++)
            to_rows.add(first_row + n_subwords + k, unit * regions[token * n_components + k] * gradient);
    }
}
