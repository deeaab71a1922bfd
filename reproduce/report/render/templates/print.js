// MathML breaks no lines, and paper does not scroll. report.css shrinks a formula to fit, by its width.
addEventListener("beforeprint", () => {
  const formulas = [...document.querySelectorAll("math")];
  const widths = formulas.map((math) => {
    // In Chromium, a wide formula's parts overflow its own box.
    const parts = [...math.querySelectorAll("*")].map((part) => part.getBoundingClientRect());
    const width = Math.max(...parts.map((part) => part.right)) - parts[0].left;
    return width / parseFloat(getComputedStyle(math).fontSize);
  });
  formulas.forEach((math, index) => math.style.setProperty("--ems", Math.max(1, widths[index])));
});
