"""A pair of bars for each measure, as SVG."""

from html import escape

from tests.benchmarks.overhead.measures import MEASURES

COLUMNS, WIDTH, HEIGHT, TOP, BAR = 2, 400, 72, 44, 290
COLOURS = ("#1f6feb", "#8c959f")


def shown(value):
    return f"{value:.0f}" if value >= 100 or value == int(value) else f"{value:.1f}" if value >= 3 else f"{value:.2f}"


def draw(figures):
    """`figures` are by product, Hartline's first."""
    width, height, shapes = COLUMNS * WIDTH, TOP + -(-len(MEASURES) // COLUMNS) * HEIGHT, []
    for index, (name, colour) in enumerate(zip(figures, COLOURS, strict=True)):
        shapes += [_bar(16 + 150 * index, 12, 14, colour), _text(36 + 150 * index, 24, name)]
    shapes.append(_text(WIDTH + 16, 24, "Shorter is better. The red line is Hartline's target."))
    for index, (key, measure) in enumerate(MEASURES.items()):
        left, top = 16 + index % COLUMNS * WIDTH, TOP + index // COLUMNS * HEIGHT
        values = [each[key] for each in figures.values()]
        limit = measure.limit(values[-1]) if measure.limit else 0
        scale = BAR / (max(*values, limit) or 1)
        shapes.append(_text(left, top + 14, f"{measure.title} ({measure.unit})", 'font-weight="600"'))
        for row, (value, colour) in enumerate(zip(values, COLOURS, strict=True)):
            shapes.append(_bar(left, top + 22 + 18 * row, value * scale, colour))
            shapes.append(_text(left + BAR + 12, top + 34 + 18 * row, shown(value)))
        if measure.limit:
            shapes.append(f'<path d="M{left + limit * scale:.1f} {top + 19}v20" stroke="#cf222e" stroke-width="2"/>')
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
            'font-family="sans-serif" font-size="13" fill="#1f2328">',
            f"<title>{escape(' beside '.join(figures))}</title>",
            f'<rect width="{width}" height="{height}" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _bar(x, y, length, colour):
    return f'<rect x="{x}" y="{y}" width="{length:.1f}" height="14" fill="{colour}"/>'


def _text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'
