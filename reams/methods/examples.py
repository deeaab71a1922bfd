"""The fixed examples of `reams-blind`, written for it. None comes from a problem set."""

# Each shows a habit that a small model lacks, such as declaring symbols or keeping fractions exact.
EXAMPLES = (
    (
        "Three dice are rolled. What is the probability that the largest number is 5?",
        "from fractions import Fraction\nfrom itertools import product\n\n"
        "rolls = list(product(range(1, 7), repeat=3))\n"
        "good = [roll for roll in rolls if max(roll) == 5]\n"
        'print("Probability:", Fraction(len(good), len(rolls)))',
    ),
    (
        "Plot z = x y^2, and find its gradient at (1, 2).",
        "import matplotlib.pyplot as plt\nimport numpy as np\nimport sympy as sp\n\n"
        "X, Y = np.meshgrid(np.linspace(-3, 3, 60), np.linspace(-3, 3, 60))\n"
        'plt.axes(projection="3d").plot_surface(X, Y, X * Y**2)\nplt.show()\n\n'
        'x, y = sp.symbols("x y")\nz = x * y**2\n'
        'print("Gradient:", [sp.diff(z, v).subs({x: 1, y: 2}) for v in (x, y)])',
    ),
    (
        "For which k is the matrix with rows (2, k) and (k, 8) singular?",
        'import sympy as sp\n\nk = sp.symbols("k")\nA = sp.Matrix([[2, k], [k, 8]])\n'
        'print("k:", sp.solve(A.det(), k))',
    ),
    (
        "Solve y'' + 5y = t with y(0) = 2 and y'(0) = 0.",
        'import sympy as sp\n\nt = sp.symbols("t")\ny = sp.Function("y")\n'
        "equation = sp.Eq(y(t).diff(t, 2) + 5 * y(t), t)\n"
        "start = {y(0): 2, y(t).diff(t).subs(t, 0): 0}\n"
        "print(sp.dsolve(equation, y(t), ics=start))",
    ),
    (
        "Find the area between y = x^3 and y = 7x/2 for x > 0.",
        'import sympy as sp\n\nx = sp.symbols("x", positive=True)\n'
        "gap = sp.Rational(7, 2) * x - x**3\n[end] = sp.solve(gap, x)\n"
        'print("Area:", sp.simplify(sp.integrate(gap, (x, 0, end))))',
    ),
)
