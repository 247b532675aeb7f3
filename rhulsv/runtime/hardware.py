"""What the hardware's operations cost. Every choice between two ways of doing the same work reads its figures here.

They choose between methods and size tasks, and never decide whether a solution is optimal, so a figure that is wrong
on some computer costs time and nothing else. Mostly their ratios matter.

The CPU's figures were tuned while running the benchmark on two cores of an AMD EPYC with AVX-512, and on no other
processor. No record of those timings was kept. `python -m tests.benchmarks costs` times the main operations on one
thread, and on that processor gave, in nanoseconds:

    operation                         assumed   measured
    kernel value, 4 attributes           0.17       0.17
    kernel value, 20 attributes          0.31       0.28
    kernel value, 200 attributes         1.9        1.7
    kernel value, 784 attributes         7.2        6.3
    kernel value, sparse text            0.71       0.54
    cached kernel value                  0.25       0.12
    SMO step on 1,536 variables        670        350
    product in Cholesky                  0.035      0.036
    entry of a linear pass               0.2        0.11

So a figure is good to about a factor of two, and the time limit relies on timings of its own (`gram.Pace`). After
changing one, run the topic of the benchmark that its section names. Guesses are marked.
"""

# Handing work to threads, in nanoseconds (training).
SHORTEST_TASK = 60e3  # handing less to another thread costs more than it saves
BALANCED_TASK = 400e3  # a thread gets up to four of these, so that one that starts late holds up little
LONGEST_TASK = 30e6  # Ctrl-C is heard between tasks

# Computing one float32 kernel value on one core, in nanoseconds (training, kernels).
FORMULA_COST = 0.13  # for any value
DENSE_COST = 0.009  # more for each attribute of a dense dot product
ATTRIBUTE_COST = 0.03  # more for each attribute, where the formula takes them one by one
LIST_COST = 0.04  # more for starting on an example's list of entries
NEAR_COST, SLICED_COST, FAR_COST = 0.012, 0.026, 0.03  # more for each listed entry, by how the panel fits the caches
WORTH_NARROWING = 24  # attributes, from which 16-bit dot products repay the close calls that they leave
WORTH_NARROW_TRAINING = 1.5  # from this cost of a value, they repay computing the support's residuals again
FUNCTION_COST, LOOKUP_COST = 20.0, 2.0  # guesses, for a value from a user's function and from a user's matrix

# The largest problem whose kernel values come from NumPy, so that it compiles no loop for them (first, interfaces).
SMALL_ROWS = 800
SMALL_PRODUCT, SMALL_BY_ATTRIBUTE = 1e8, 4e7  # terms in its kernel matrix, of dot products and of other formulas

# Counting what sequences or graphs share, in nanoseconds (structured).
WINDOW_COST = 0.35  # to compare two windows
KEY_COST = 1.5  # to make a window's key and visit its place in a table
LINE_COST, LISTED_COST = 0.7, 8.0  # to add a key's counts for a whole panel of examples, or to find its list of them
VIEW_COST = 10e3  # for the Python around each choice of a window's letters
OBJECT_COST = 2e3  # a guess, for a value from a user's function of objects

# Laying out one entry of an example, in nanoseconds (training).
PACKING_COST = 0.7  # to put it into a panel
SCANNING_COST = PACKING_COST / 2  # to pass over it in the order of memory

# Keeping one kernel value in memory, in nanoseconds (training).
READ_COST = 0.25  # to read it from the cache in order, with the threads sharing the memory's bandwidth
GATHER_COST = 0.3  # more to pick it out of a longer column; each cache line that it touches is read whole
MIRROR_COST = 0.33  # to copy it across the diagonal
FRESH_MEMORY_COST = 0.8  # to write it to memory that has not been used before; a cheaper value is not worth caching
WORTH_A_CORE = 0.45  # from this cost, many free variables are solved faster on a held matrix than a block at a time
HOLDING_COST, LARGE_HOLDING_COST, MANY_VALUES = 0.4, 3.0, 2**25  # see `holding_cost`

# The optimizers, in nanoseconds (training, optimizers).
SMO_STEP_COST, SMO_STEP_OVERHEAD = 0.4, 150  # for each variable of the block, and as if it had this many more
SMO_SHARE = 1100  # the fewest variables that are worth a thread in each step of SMO
NEWTON_CALL_COST, INVERSE_COST = 60e3, 0.1  # for a Newton step, and more for its number of free variables, cubed
PRODUCT_COST = 0.035  # for one multiplication and addition in a Cholesky factorisation
ROUNDS_COST = 3e6  # for the rounds of a small problem; a kernel matrix that costs less is solved as one block

# The linear solvers, in entries read by a loop over the rows (linear).
ENTRY_COST = 0.2  # nanoseconds for one such entry, so that threads can be given tasks of them
ROW_WORK = 10  # to visit a row, beside its entries
CALL_WORK = 1e4  # for the Python around a pass
SPARSE_WORK = 3  # for an entry of a sparse row, against a cell of a dense one
BLAS_WORK = 0.05  # for a multiplication in BLAS

# Prediction, in multiplications by NumPy (training).
WORTH_LOADING = 3e9  # to load the compiled loops
WORTH_WAITING = 1e8  # to load them for float64 values, in a process that may be asked again
WORTH_CALLING = 3e6  # to call them once they are loaded
FORMULA_WORK = 200  # for each kernel value
ATTRIBUTE_WORK = 150  # for each attribute of a kernel that takes them one by one, or entry of a sparse row

# One kernel value on a GPU, in nanoseconds. These are guesses from an H100's data sheet (gpu).
GPU_FORMULA_COST, GPU_TERM_COST = 2e-3, 1e-4  # for any value, and more for each term of its dot product


def holding_cost(values: float) -> float:
    """Return the nanoseconds that it takes to hold each of so many kernel values.

    A large store is new memory from the system. On one virtual machine, a value's share of that took 0.2 ns if the
    pages had just been in use and 9 ns if not, so the figure for many values is a compromise.
    """
    return HOLDING_COST if values < MANY_VALUES else LARGE_HOLDING_COST
