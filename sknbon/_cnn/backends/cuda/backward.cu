// From scores to a step.
//
// The gradients of a batch are gathered by row in `pending`, a table shaped like the filters,
// in 64-bit fixed point. Integer sums, unlike float ones, are the same in any order, so a fit
// repeats bit for bit however the blocks are scheduled. `touched` flags the rows that hold any.

constexpr float FIXED_ONE = 68719476736.f;  // 2^36: steps of 1.5e-11, up to 1.3e8

// Write each text's weighted loss, and its gradient. One warp, and block, for each text.
extern "C" __global__ void compare(const float* scores, const long long* rows, const float* y,
                                   const float* weights, const float* output_weights, int is_squared,
                                   int is_exclusive, int n_outputs, float* errors, float* losses) {
    const long long text = rows[blockIdx.x], first = (long long)blockIdx.x * n_outputs;
    double log_total = 0, loss = 0;
    if (is_exclusive && !is_squared) {
        float highest = scores[first];
        for (int k = threadIdx.x; k < n_outputs; k += LANES) highest = fmaxf(highest, scores[first + k]);
        for (int gap = LANES / 2; gap; gap /= 2)
            highest = fmaxf(highest, __shfl_xor_sync(ALL_LANES, highest, gap));
        for (int k = threadIdx.x; k < n_outputs; k += LANES)
            log_total += exp(double(scores[first + k]) - highest);
        log_total = highest + log(warp_sum(log_total));
    }
    for (int k = threadIdx.x; k < n_outputs; k += LANES) {
        const double value = scores[first + k];
        const double target = is_exclusive ? y[text] == k : y[text * n_outputs + k];
        double error, own_loss;
        if (is_squared) {
            error = value - (2 * target - 1);
            own_loss = error * error / 2;
        } else if (is_exclusive) {
            error = exp(value - log_total) - target;
            own_loss = target * (log_total - value);
        } else {
            error = 1 / (1 + exp(-value)) - target;
            own_loss = fmax(value, 0.) - target * value + log1p(exp(-fabs(value)));
        }
        const float weight = weights[text] * output_weights[2 * k + (target > 0.5)];
        errors[first + k] = float(weight * error);
        loss += weight * own_loss;
    }
    loss = warp_sum(loss);
    if (threadIdx.x == 0) losses[text] = float(loss);
}

struct Pending {
    unsigned long long* sums;
    unsigned char* touched;

    // `column` is 0 or 1: which of this lane's filters.
    __device__ void add(long long row, int column, float gradient) const {
        if (gradient == 0) return;
        atomicAdd(sums + place(row) + column, (unsigned long long)__float2ll_rn(gradient * FIXED_ONE));
        touched[row] = 1;  // whoever else writes it writes the same
    }

    __device__ void add(long long row, Pair gradient) const {
        add(row, 0, gradient.x);
        add(row, 1, gradient.y);
    }
};

// The gradient of the bow or seq regions of a run, under average pooling. A word of a bow region
// gets the running sum of the regions' gradients when it leaves, less that when it entered.
struct Spreading {
    const Cell& cell;
    Pending pending, to_side;
    Pair share, running;

    __device__ void add(int row, Pair gradient) const {
        if (cell.is_known(row)) pending.add(cell.first_row + row, gradient);
    }

    __device__ void add_side(int token, Pair gradient) const {
        if (cell.has_side && token >= 0) to_side.add(cell.first_place + token, gradient);
    }

    __device__ void respond(int start, int stop, Pair response) {
        const Pair gradient = where_positive(response, share);
        running = running + gradient;
        if (cell.is_bow) return;
        add_side(cell.middle(start), gradient);
        for (int token = max(start, 0); token < stop; token++) add(cell.seq_row(start, token), gradient);
    }

    __device__ void enter(int word, int token) const {
        add(word, -1.f * running);
        add_side(token, -1.f * running);
    }

    __device__ void leave(int word, int token) const {
        add(word, running);
        add_side(token, running);
    }

    __device__ void end_run() {
        add(cell.bias_row, running);
        running = {0, 0};
    }
};

// Under max pooling, one filter's gradient goes to the rows of its winning region.
__device__ inline void credit(const Cell& cell, Pending pending, Pending to_side, int start,
                              int column, float gradient) {
    if (gradient == 0) return;
    const int low = max(start, 0);
    for (int token = low; token < min(start + cell.size, cell.length); token++) {
        const int row = cell.is_bow ? cell.entering(low, token) : cell.seq_row(start, token);
        if (cell.is_known(row)) pending.add(cell.first_row + row, column, gradient);
        if (cell.is_bow ? cell.has_side : token == cell.middle(start))
            to_side.add(cell.first_place + token, column, gradient);
    }
    pending.add(cell.first_row + cell.bias_row, column, gradient);
}

// Take the gradient back through the top layer, dropout, the norm and the pooling. The grid is
// (cells, slabs). A block is (LANES, WARPS), or (LANES, 1) under max pooling.
extern "C" __global__ void __launch_bounds__(LANES* WARPS, 2)
    gather_gradients(BRANCH_PARAMETERS, const float* filters, const float* side, int is_max,
                     const float* top, int n_outputs, float boost, int capacity, const float* pooled,
                     const float* kept, const int* winners, const float* sums, const float* errors,
                     unsigned long long* pending, unsigned char* touched,
                     unsigned long long* side_gradients, unsigned char* has_gradient) {
    const Cell cell = THIS_CELL;
    if (cell.first + int(threadIdx.y) * cell.run >= cell.last) return;  // a warp with no regions
    errors += (long long)(blockIdx.x / n_units) * n_outputs;
    sums += (long long)blockIdx.x * (n_outputs + 1);
    const long long own = (long long)blockIdx.y * capacity + blockIdx.x;
    const long long first_output = ((long long)blockIdx.y * n_units + cell.unit) * n_outputs;

    Pair gradient = {0, 0};
    float pull = 0;  // through the norm
    for (int k = 0; k < n_outputs; k++) {
        gradient = gradient + errors[k] * load(top, first_output + k);
        pull -= errors[k] * sums[k];
    }
    const float inverse = 1 / sums[n_outputs];
    gradient = where_positive(load(kept, own), boost * inverse * gradient) +
               pull * inverse * inverse * inverse * load(pooled, own);

    const Pending to_rows{pending, touched}, to_side{side_gradients, has_gradient};
    if (is_max) {
        credit(cell, to_rows, to_side, winners[place(own)], 0, gradient.x);
        credit(cell, to_rows, to_side, winners[place(own) + 1], 1, gradient.y);
    } else {
        Spreading spreading{cell, to_rows, to_side, cell.one_in_regions() * gradient, {0, 0}};
        walk(cell, filters, side, spreading);
    }
}

// Step on the touched rows, and clear them. Each warp looks at LANES flags of all `n_rows`.
extern "C" __global__ void step_filters(long long n_rows, float rate, unsigned long long* pending,
                                        unsigned char* touched, float* filters, float* history) {
    const long long first = ((long long)blockIdx.x * blockDim.y + threadIdx.y) * LANES;
    const bool is_touched = first + threadIdx.x < n_rows && touched[first + threadIdx.x];
    if (is_touched) touched[first + threadIdx.x] = 0;
    for (unsigned left = __ballot_sync(ALL_LANES, is_touched); left; left &= left - 1) {
        const long long row = first + __ffs(left) - 1;
        unsigned long long* own = pending + place(row);
        const Pair gradient = {(long long)own[0] / FIXED_ONE, (long long)own[1] / FIXED_ONE};
        own[0] = own[1] = 0;
        step_row(filters, history, row, gradient, rate);
    }
}

// Step on the top layer and the intercepts. Each warp has one of the `n_rows` of all branches.
extern "C" __global__ void step_top(long long n_rows, int n_texts, int n_slabs, int n_units,
                                    int n_outputs, int capacity, const float* kept, const float* sums,
                                    const float* errors, float rate, float* top, float* history,
                                    float* intercept, float* intercept_history) {
    const long long row = (long long)blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= n_rows) return;
    const int output = row % n_outputs, unit = row / n_outputs % n_units;
    const long long slab = row / n_outputs / n_units, branch = slab / n_slabs;
    Pair gradient = {0, 0};
    float total = 0;
    for (long long i = 0; i < n_texts; i++) {
        const long long cell = i * n_units + unit;
        const float error = errors[i * n_outputs + output];
        const float norm = sums[(branch * capacity + cell) * (n_outputs + 1) + n_outputs];
        gradient = gradient + error / norm * load(kept, slab * capacity + cell);
        total += error;
    }
    step_row(top, history, row, gradient, rate);
    if (row < n_outputs && threadIdx.x == 0) {
        intercept_history[output] += total * total;
        intercept[output] -= rate * total / sqrtf(intercept_history[output]);
    }
}
