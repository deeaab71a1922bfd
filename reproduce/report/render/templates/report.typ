// Lays out the blocks of reproduce/report/document.py. Strings from JSON are never markup.
#let report = json(bytes(sys.inputs.document))
#let text-width = 168mm
#let grey = luma(90)
#let tones = (good: rgb("#005a8c"), bad: rgb("#a33c00"), unsure: rgb("#6b5200"), strong: black)

// No date, so that the same records give the same file.
#set document(title: report.title, date: none)
#set page(paper: "a4", margin: (x: 21mm, top: 18mm, bottom: 20mm), numbering: "1")
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 10pt, lang: "en")
#set par(justify: true, leading: 0.54em, spacing: 0.95em)
#show heading.where(level: 1): set text(size: 12pt)
#show heading.where(level: 2): set text(size: 10.5pt)
#show heading: set block(above: 1.2em, below: 0.7em)
#show link: set text(fill: tones.good)

// A digest or a user's id has no spaces, and would otherwise run out of its column.
// An empty box allows a break and, unlike a zero-width space, is not copied with the text.
#let breakable(words) = {
  show regex("[^\\s-]{24,}"): found => found.text.clusters().chunks(8).map(array.join).join(box())
  words
}

#let caption(label, item) = text(size: 9pt)[*#label #item.number.* #item.caption]

#let cell(item) = {
  let words = breakable(item.text)
  if item.tone in tones {
    text(fill: tones.at(item.tone), weight: "bold", words)
  } else {
    text(fill: if item.tone == "muted" { grey } else { black }, words)
  }
  if item.detail != "" {
    linebreak()
    text(size: 0.88em, fill: grey, breakable(item.detail))
  }
}

// Each column gets the width of its longest line, and sentences share what is left. Typst's own
// `auto` can squeeze a column to nothing, so the widths are handed over as fractions.
#let widths(item) = {
  let rows = item.rows.filter(row => row.len() == item.columns.len())
  let needs = item.columns.enumerate().map(((x, column)) => {
    let longest = key => rows.map(row => row.at(x).at(key)).sorted(key: str.len).last(default: "")
    let lines = column.title.split(" ").map(strong)
    lines += (longest("text"), text(size: 0.88em, longest("detail")))
    if rows.any(row => row.at(x).tone not in ("", "muted")) { lines.push(strong(longest("text"))) }
    let need = calc.max(..lines.map(line => measure(line).width.pt())) * 1.04 + 9
    if column.width > 0 { 0 } else { need }
  })
  let weights = item.columns.map(column => column.width)
  let prose = weights.sum() > 0
  if not prose { weights = weights.map(_ => 1) }
  // In a table that is too wide, the widest columns wrap first.
  let least-spare = if prose { 150 } else { 0 }
  while needs.sum() + least-spare > text-width.pt() and calc.max(..needs) > 60 {
    let cap = calc.max(..needs) * 0.95
    needs = needs.map(need => calc.min(need, cap))
  }
  let spare = calc.max(text-width.pt() - needs.sum(), least-spare)
  needs.zip(weights).map(((need, weight)) => (need + spare * weight / weights.sum()) * 1fr)
}

#let ruled(item) = {
  set text(size: if item.columns.len() > 7 { 8pt } else { 8.5pt }, hyphenate: false)
  set par(justify: false, leading: 0.42em)
  let count = item.columns.len()
  let groups = item.groups.map(((title, span)) => table.cell(
    colspan: span,
    align: center + bottom,
    if title != "" {
      block(width: 100%, stroke: (bottom: 0.4pt), inset: (bottom: 3pt), strong(title))
    },
  ))
  let rows = item.rows.map(row => if row.len() < count {
    table.header(
      level: 2,
      table.cell(colspan: count, align: left, fill: luma(240), emph(breakable(row.first().text))),
    )
  } else { row.map(item => table.cell(breakable: false, cell(item))) })
  context table(
    columns: widths(item),
    align: (x, _) => if item.columns.at(x).align == "left" { left } else { center },
    inset: (x: 3.5pt, y: 2.8pt),
    stroke: none,
    table.header(
      table.hline(stroke: 0.8pt),
      ..groups,
      ..item.columns.map(column => table.cell(align: bottom, strong(breakable(column.title)))),
      table.hline(stroke: 0.4pt),
    ),
    ..rows.flatten(),
    table.hline(stroke: 0.8pt),
    // Only a footer that repeats is never left alone at the top of a page.
    table.footer(table.cell(
      colspan: count,
      align: left,
      inset: (x: 0pt, top: 5pt, bottom: 0pt),
      text(size: 8pt, fill: grey, item.note),
    )),
  )
}

#let anchored(item, body) = [#body#label(item.anchor)]

// A table stays whole, unless moving it could leave more than a third of a page empty.
#let show-table(item) = context {
  let is-tall = measure(ruled(item), width: text-width).height > 80mm
  block(above: 1.1em, below: 1.1em, breakable: is-tall, {
    anchored(item, block(sticky: true, below: 0.6em, caption("Table", item)))
    ruled(item)
  })
}

#let show-figure(item) = anchored(item, block(above: 1em, below: 1.1em, breakable: false, {
  align(center, image(bytes(item.svg), format: "svg", alt: item.caption))
  block(above: 0.4em, caption("Figure", item))
}))

#let show-listing(item) = block(spacing: 0.55em, {
  set par(justify: false, leading: 0.38em)
  block(below: 0.3em, sticky: true, text(size: 8pt, weight: "bold", item.title))
  // Spaces that may not collapse or break keep a program's indentation.
  let lines = item.text.split("\n").map(line => {
    let indent = line.len() - line.trim(" ", at: start).len()
    breakable("\u{a0}" * indent + line.trim(" ", at: start))
  })
  let face = (font: "DejaVu Sans Mono", size: 6.7pt)
  let body = text(hyphenate: false, ligatures: false, ..face, lines.join(linebreak()))
  block(width: 100%, fill: luma(245), inset: 3.5pt, body)
})

#let show-listings(item) = block(above: 0.7em, below: 1em, breakable: false, grid(
  columns: item.columns.map(_ => 1fr),
  gutter: 3mm,
  ..item.columns.map(column => column.map(show-listing).join()),
))

#let show-paragraph(item) = {
  let links = item.links.map(((words, anchor)) => link(label(anchor), words.replace(" ", "\u{a0}")))
  let see = if links.len() > 0 [ See #links.join(", ", last: " and ").]
  let body = [#if item.lead != "" [#strong(item.lead) ]#breakable(item.text)#see]
  if item.style == "point" {
    block(spacing: 0.8em, text(size: 9.5pt, list(body)))
  } else if item.style == "abstract" {
    block(inset: (x: 3mm), below: 1em, text(size: 9.5pt, body))
  } else if item.style == "reference" {
    // The list stays on one page.
    block(spacing: 0.55em, sticky: true, par(hanging-indent: 1.2em, text(size: 9pt, body)))
  } else if item.style == "box" {
    block(spacing: 0.55em, text(size: 9pt, body))
  } else if item.style == "notice" {
    let marked = (fill: luma(243), stroke: (left: 2pt + grey))
    block(width: 100%, inset: 5pt, spacing: 0.6em, ..marked, text(size: 9pt, body))
  } else { par(body) }
}

#align(center, {
  set par(justify: false)
  text(size: 17pt, weight: "bold", report.title)
  block(above: 0.9em, below: 1.2em, text(fill: grey, report.subtitle))
})

#for (index, item) in report.blocks.enumerate() {
  if item.kind == "heading" {
    if item.number == "A" {
      let title = align(center, text(size: 15pt, weight: "bold")[Appendix])
      block(above: 2.4em, width: 100%, sticky: true, title)
    }
    let title = if item.number == "" { item.text } else [#item.number#h(0.8em)#item.text]
    anchored(item, heading(level: item.level, title))
  } else if item.kind == "table" {
    show-table(item)
  } else if item.kind == "figure" {
    show-figure(item)
  } else if item.kind == "listings" {
    show-listings(item)
  } else if item.style == "box" {
    // One frame holds all of its lines.
    let lines = report.blocks.filter(other => other.at("style", default: "") == "box")
    if item == lines.first() {
      block(width: 100%, stroke: 0.7pt, inset: 6pt, spacing: 0.6em, lines.map(show-paragraph).join())
    }
  } else {
    // A paragraph that introduces listings stays on their page.
    let introduces = report.blocks.at(index + 1, default: item).kind == "listings"
    if introduces { block(sticky: true, show-paragraph(item)) } else { show-paragraph(item) }
  }
}
