"""The names of the operations in a graph, and of the values that some of them hold."""

from enum import StrEnum


class Op(StrEnum):
    """The operations that code refers to by name. Their records are in `operations/`.

    A function of one number needs a member here only if some pass must recognise it. Certificates
    store the values, so they never change.
    """

    # Leaves. In a program, every leaf is an input or a constant.
    SYMBOL = "symbol"
    CONSTANT = "constant"
    DATA = "data"
    PI = "pi"
    TRUE = "true"
    FALSE = "false"
    INPUT = "input"

    # Arithmetic.
    ADD = "add"
    SUB = "sub"
    MUL = "mul"
    DIV = "div"
    FLOOR_DIVIDE = "floor_divide"
    SHARE = "share"
    POWER = "power"
    HALF_POWER = "half_power"
    POW = "pow"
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
    SECH2 = "sech2"
    SIGMOID = "sigmoid"

    # Conditions and branches.
    LT = "lt"
    LE = "le"
    EQ = "eq"
    AND = "and"
    OR = "or"
    NOT = "not"
    FINITE = "finite"
    ALL_FINITE = "all_finite"
    WHERE = "where"
    LEAST = "least"
    GREATEST = "greatest"
    REQUIRE = "require"

    # Marks on a value.
    LABEL = "label"
    ROUNDING_HELPER = "aid"

    # Rearranging and contracting arrays.
    SPREAD = "spread"
    RESHAPE = "reshape"
    TRANSPOSE = "transpose"
    SELECT = "select"
    REPLACE = "replace"
    JOIN = "join"
    TAKE = "take"
    SUM = "sum"
    CUMSUM = "cumsum"
    LARGEST = "largest"
    THRESHOLD = "threshold"

    # Linear algebra.
    MATMUL = "matmul"
    SPARSE_PRODUCT = "sparse_product"
    SOLVE = "solve"
    ITEM = "item"
    SOLVE_MATRIX = "solve_matrix"
    SPECTRAL_NORM = "spectral_norm"
    LEADING_PAIR = "leading_pair"

    # Operations that hold a subgraph, and those that evaluate them in a program.
    OPERATOR_SOLVE = "operator_solve"
    COLUMNS = "columns"
    REPEAT = "repeat"
    CALL = "call"
    LOOP = "loop"

    # Random draws.
    UNIFORM = "uniform"
    SHUFFLED = "shuffled"

    # A question to the game, in a step that is traced for a proof.
    ASK = "ask"


class Fault(StrEnum):
    """Why an operation gave no finite number. A failed run's `Detail` has the same name."""

    DOMAIN = "domain"
    SINGULAR = "singular"
    DIVISION = "division"
    OVERFLOW = "overflow"
    UNSETTLED = "unsettled"


class Question(StrEnum):
    """What an `ask` node asks of the game."""

    XI = "xi"
    LOSS = "loss"
    SMOOTH_LOSS = "smooth loss"  # a loss without its penalties
    PROJECTION = "projection"

    # A node's rank hashes the text of its value, which is thus the same for a stored question.
    __repr__ = str.__repr__
