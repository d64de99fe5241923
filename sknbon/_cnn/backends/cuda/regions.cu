// Reading the regions of one cell: a pooling unit of a text. The grid is (cells, slabs).

constexpr int WARPS = 8;          // that share a cell's regions
constexpr int SHORTEST_RUN = 16;  // of regions for one warp: a bow run pays for its first bag
constexpr int LONGEST_RUN = 512;  // before rounding adds up in a sliding sum
constexpr int IN_FLIGHT = 4;      // rows that a seq region asks for before it waits

// A batch, as one branch reads it. Each kernel here starts with these parameters.
// With side inputs the batch has `n_places` tokens, and text i starts at `places[i]`; else 0.
#define BRANCH_PARAMETERS                                                                     \
    const long long *rows, const int *words, const long long *offsets, const int *before,     \
        const int *after, const int *starts, const long long *region_offsets, int size,       \
        int n_units, int is_bow, int n_rows, const long long *places, long long n_places
#define THIS_CELL                                                                             \
    Cell(rows, words, offsets, before, after, starts, region_offsets, size, n_units, is_bow, \
         n_rows, places, n_places)

struct Cell {
    const int *words, *before, *after, *starts;  // from the start of the text
    long long text, first_row;                   // the latter of the slab, among all slabs' rows
    long long first_place;                       // of the text, among all slabs' side responses
    bool has_side;
    int length, size, is_bow, bias_row, unit;
    int first, last, run;  // the cell's regions are [first, last), in runs of this length

    __device__ Cell(BRANCH_PARAMETERS) : size(size), is_bow(is_bow), bias_row(n_rows - 1) {
        text = rows[blockIdx.x / n_units];
        unit = blockIdx.x % n_units;
        first_row = (long long)blockIdx.y * n_rows;
        has_side = n_places > 0;
        first_place = has_side ? blockIdx.y * n_places + places[blockIdx.x / n_units] : 0;
        length = int(offsets[text + 1] - offsets[text]);
        this->words = words + offsets[text];
        this->before = is_bow ? before + offsets[text] : nullptr;
        this->after = is_bow ? after + offsets[text] : nullptr;
        this->starts = starts + region_offsets[text];
        const long long n_regions = region_offsets[text + 1] - region_offsets[text];
        first = int((unit * n_regions + n_units - 1) / n_units);
        last = int(((unit + 1) * n_regions + n_units - 1) / n_units);
        run = min(max((last - first + WARPS - 1) / WARPS, SHORTEST_RUN), LONGEST_RUN);
    }

    // The row that `token` has in the seq region at `start`. Rows under `size` are zero.
    __device__ int seq_row(int start, int token) const {
        return words[token] * size + (token - start);
    }

    // The word that `token` adds to the bag of [low, token), or else 0.
    __device__ int entering(int low, int token) const {
        return before[token] > token - low ? words[token] : 0;
    }

    // The word that the bag of [token, high) loses with `token`, or else 0.
    __device__ int leaving(int token, int high) const {
        return after[token] >= high - token ? words[token] : 0;
    }

    // The token whose side inputs the seq region at `start` adds, or else -1.
    __device__ int middle(int start) const {
        const int token = start + (size - 1) / 2;
        return has_side && token < length ? max(token, -1) : -1;
    }

    __device__ bool is_known(int row) const { return row >= (is_bow ? 1 : size); }

    __device__ float one_in_regions() const { return 1.f / max(last - first, 1); }
};

// Walk over this warp's runs of regions. The visitor hears of each region's response, of each
// token that enters or leaves a bow region, and of the end of each run, when all have left.
template <typename Visitor>
__device__ inline void walk(const Cell& cell, const float* filters, const float* side, Visitor& visitor) {
    const float* table = filters + cell.first_row * SLAB;
    const Pair bias = load(table, cell.bias_row);
    for (int first = cell.first + threadIdx.y * cell.run; first < cell.last;
         first += WARPS * cell.run) {
        int low = max(cell.starts[first], 0), high = low;
        Pair response = bias;
        for (int region = first; region < min(first + cell.run, cell.last); region++) {
            const int start = cell.starts[region], stop = min(start + cell.size, cell.length);
            if (cell.is_bow) {
                for (; high < stop; high++) {
                    const int word = cell.entering(low, high);
                    response = response + load(table, word);
                    if (cell.has_side) response = response + load(side, cell.first_place + high);
                    visitor.enter(word, high);
                }
                for (; low < start; low++) {
                    const int word = cell.leaving(low, high);
                    response = response - load(table, word);
                    if (cell.has_side) response = response - load(side, cell.first_place + low);
                    visitor.leave(word, low);
                }
            } else {
                response = bias;
                for (int token = max(start, 0); token < stop; token += IN_FLIGHT) {
                    Pair weights[IN_FLIGHT];
#pragma unroll
                    for (int j = 0; j < IN_FLIGHT; j++)
                        weights[j] = load(table, token + j < stop ? cell.seq_row(start, token + j) : 0);
#pragma unroll
                    for (int j = 0; j < IN_FLIGHT; j++) response = response + weights[j];
                }
                if (cell.middle(start) >= 0)
                    response = response + load(side, cell.first_place + cell.middle(start));
            }
            visitor.respond(start, stop, response);
        }
        for (; low < high; low++) visitor.leave(cell.leaving(low, high), low);
        visitor.end_run();
    }
}

// One block for each text, with any number of threads in one dimension.
extern "C" __global__ void drop_words(const int* words, const long long* offsets, unsigned key,
                                      unsigned threshold, int* kept) {
    const unsigned text_key = random_bits(key, blockIdx.x);
    for (long long i = offsets[blockIdx.x] + threadIdx.x; i < offsets[blockIdx.x + 1]; i += blockDim.x)
        kept[i] = random_bits(text_key, words[i]) >= threshold ? words[i] : 0;
}
