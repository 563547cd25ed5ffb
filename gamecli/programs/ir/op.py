"""The names of the operations in a graph, and of the values that some of their nodes hold."""

from enum import StrEnum


class _Name(StrEnum):
    """A string that may occur in a node."""

    # A node's digest hashes the text of its value, so a member must print as its plain string does.
    __repr__ = str.__repr__


class Op(_Name):
    """The operations that code refers to by name. Their records are in `operations/`.

    A function of one number needs a member here only if some pass must recognise it. Certificates
    store the members' strings, so those never change. Below, "the value" is `Node.value`.
    """

    # Leaves. In a program, every leaf is an input or a constant.
    SYMBOL = "symbol"  # a variable, whose name is the value
    CONSTANT = "constant"  # an exact fraction, which is the value
    DATA = "data"  # a constant array, whose `Data` is the value
    PI = "pi"
    TRUE = "true"
    FALSE = "false"
    INPUT = "input"  # the input of a program whose position is the value

    # Arithmetic.
    ADD = "add"
    SUB = "sub"
    MUL = "mul"
    DIV = "div"
    FLOOR_DIVIDE = "floor_divide"
    SHARE = "share"  # a / (a + b)
    POWER = "power"  # x^n, where the value n is an integer above 1
    HALF_POWER = "half_power"  # x^(n/2), where the value n is odd
    POW = "pow"  # a^b, for any other exponent
    ATAN2 = "atan2"

    # The functions of one number that some pass treats specially.
    ABS = "abs"
    SIGN = "sign"
    FLOOR = "floor"
    SQRT = "sqrt"
    EXP = "exp"
    EXPM1 = "expm1"
    LOG = "log"
    SIN = "sin"
    COS = "cos"
    SINH = "sinh"
    COSH = "cosh"
    TANH = "tanh"
    SECH2 = "sech2"  # 1 / cosh(x)^2, the derivative of tanh
    SIGMOID = "sigmoid"

    # Conditions and branches.
    LT = "lt"
    LE = "le"
    EQ = "eq"
    AND = "and"
    OR = "or"
    NOT = "not"
    FINITE = "finite"  # whether a number is finite
    ALL_FINITE = "all_finite"  # whether every entry of an array is finite
    WHERE = "where"  # the second argument where the first holds, and otherwise the third
    LEAST = "least"  # the smaller of two numbers, with no derivative
    GREATEST = "greatest"  # the larger of two numbers, with no derivative
    REQUIRE = "require"  # the first argument where the second holds, and otherwise undefined

    # Marks on an expression, which runs compute as the expression itself.
    LABEL = "label"  # an expression that no simplification merges into another
    ROUNDING_HELPER = "aid"  # an expression that serves rounding alone; proofs read the value
    STOP_GRADIENT = "stop_gradient"  # an expression that is held constant when xi is derived

    # Rearranging and contracting arrays.
    SPREAD = "spread"  # a broadcast to the shape that is the value
    RESHAPE = "reshape"
    TRANSPOSE = "transpose"  # the array with all its axes reversed
    SELECT = "select"  # a slice, where the value has a range for each axis
    REPLACE = "replace"  # the first argument, with the second in the place of such a slice
    JOIN = "join"  # a concatenation of vectors
    TAKE = "take"  # the rows of an array whose indices are the second argument
    PUT = "put"  # such an array, with the third argument in the place of those rows
    SUM = "sum"  # a sum along axes, where the value is (the axes, the shape of the result)
    CUMSUM = "cumsum"  # the cumulative sums along the axis that is the value
    LARGEST = "largest"  # the maximum along the axis that is the value
    THRESHOLD = "threshold"  # the t for which max(v - t, 0) sums to 1

    # Linear algebra.
    MATMUL = "matmul"
    SPARSE_PRODUCT = "sparse_product"  # a product whose sparse left factor is the value
    SOLVE = "solve"  # a linear system of scalars, whose arguments are [A | b] by rows
    ITEM = "item"  # the unknown of a `solve`, or the result of a `loop`, that the value numbers
    SOLVE_MATRIX = "solve_matrix"  # the matrix X with A X = B
    SPECTRAL_NORM = "spectral_norm"
    LEADING_PAIR = "leading_pair"  # u v^T, for the leading singular vectors u and v

    # Game trees. The value is the `Edges`, the `Forest` or the `Treeplex` that is passed over.
    EDGE_SUM = "edge_sum"  # the product of a vector with a sparse matrix of computed weights
    PROPAGATE = "propagate"  # weighted totals down or up a forest
    BEST_VALUES = "best_values"  # each information set's value under a best response
    SOFT_VALUES = "soft_values"  # the same, with logsumexp in the place of each maximum
    ONTO_SIMPLICES = "onto_simplices"  # the projection onto a product of simplices
    ONTO_TREEPLEX = "onto_treeplex"

    # Operations whose value holds a subgraph.
    OPERATOR_SOLVE = "operator_solve"  # the x with A x = b, where the subgraph multiplies by A
    COLUMNS = "columns"  # the matrix of the subgraph's results at the unit vectors
    REPEAT = "repeat"  # a loop whose body is the subgraph
    SCAN = "scan"  # such a loop with a fixed number of passes, which may keep a row from each

    # The operations that evaluate those in a program. The value is a function on numbers.
    CALL = "call"  # for `operator_solve` and `columns`
    LOOP = "loop"  # for `repeat`
    COUNTED_LOOP = "counted_loop"  # for `scan`
    GUARDED = "guarded"  # a program that runs only on one side of a condition
    OUTPUT = "output"  # one result of a `guarded`, whose position is the value

    # Random draws.
    UNIFORM = "uniform"  # a number between 0 and 1, from a stream and a counter
    SHUFFLED = "shuffled"  # the numbers of a batch of rows, which are reshuffled in each epoch

    # A `Question` to the game, in a step that is traced for a proof.
    ASK = "ask"


class Fault(_Name):
    """The reasons why an operation may give no finite number.

    A run that fails for one of them gets the `Detail` of the same name.
    """

    DOMAIN = "domain"  # a logarithm, root or power outside its domain
    SINGULAR = "singular"  # a singular linear system
    DIVISION = "division"  # a division by zero
    OVERFLOW = "overflow"
    UNSETTLED = "unsettled"  # a loop that ended without meeting its stopping condition
    INDEX = "bad_index"  # a computed index that is out of range, or is not a whole number


class Question(_Name):
    """The quantities that an `ask` node may request from a game that is not yet specified."""

    XI = "xi"  # the simultaneous gradient
    LOSS = "loss"
    SMOOTH_LOSS = "smooth loss"  # a loss without its penalties
    PROJECTION = "projection"
    RESOLVENT = "resolvent"  # the w with w = P(z - rate xi(w))
    XI_RESOLVENT = "resolvent of xi"  # the w with w = z - rate xi(w), in a game that has a P
    NOISE = "noise"  # what one sample adds to xi; the argument is the sample's number


RESOLVENTS = (Question.RESOLVENT, Question.XI_RESOLVENT)
