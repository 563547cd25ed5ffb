"""Random formulas, for property tests."""

from hypothesis import strategies as st

FORMS = ["({} + {})", "({} - {})", "({} * {})", "({} / (2 + ({})^2))", "({})^2 * 3 - {}/4"]
FORMS += [f"{name}({{}}) * {{}}" for name in ("sin", "cos", "atan", "tanh")]
FORMS += [
    "exp(-({})^2) + {}",
    "log(1 + ({})^2) - {}",
    "sqrt(2 + ({})^2) * ({})",
    "(1 + ({})^2)^0.3 + {}",
]
formulas = st.recursive(
    st.sampled_from(["x", "y", "x", "y", "2", "0.5", "(-1.5)", "pi"]),
    lambda inner: st.builds(
        lambda form, a, b: f"({form.format(a, b)})", st.sampled_from(FORMS), inner, inner
    ),
    max_leaves=7,
)
