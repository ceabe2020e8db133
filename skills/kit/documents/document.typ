// Lays out the tree of tree.py. Its strings are only ever shown.
#let doc = json(bytes(sys.inputs.document))
#let sheet = json(bytes(sys.inputs.page))
#let formal = doc.look != "report"
#let accent = if formal { rgb("#1A1A1A") } else { rgb("#1F3A5F") }
#let muted = rgb("#595959")
#let hairline = 0.4pt + rgb("#C8CCD2")
#let indent = sheet.indent * 1pt
#let plain(spans) = spans.map(span => span.text).sum(default: "")

#set document(title: plain(doc.title), author: if doc.author == "" { () } else { doc.author }, date: none)
#set text(font: ("Libertinus Serif", sheet.cjk, "DejaVu Sans"), size: 11pt, fill: rgb("#1A1A1A"), hyphenate: false)
#set par(leading: 0.68em, spacing: if doc.look == "letter" { 1.6em } else { 1.2em })
#set page(
  paper: if doc.paper == "letter" { "us-letter" } else { "a4" },
  margin: sheet.margin * 1pt,
  header: if doc.banner != "" {
    block(width: 100%, inset: 5pt, stroke: 0.6pt + rgb("#A61C1C"),
      align(center, text(9pt, rgb("#A61C1C"), weight: "bold", doc.banner)))
  },
  footer: context text(9pt, muted, {
    if here().page() > 1 { sheet.running }
    h(1fr)
    [Page #here().page() of #counter(page).final().first()]
  }),
)
#show heading: set text(accent, 11pt)
#show heading: set block(above: 1.5em, below: 0.85em)
#show heading.where(level: 1): set text(if formal { 12pt } else { 15pt })
#show heading.where(level: 2): set text(if formal { 11pt } else { 12.5pt })
#show raw: set text(font: ("DejaVu Sans Mono", sheet.cjk))
#set list(indent: 0.6em, body-indent: 0.6em, spacing: 0.85em, marker: ([•], [–]))
#set enum(indent: 0.3em, body-indent: 0.6em, spacing: 0.85em)

// An empty box lets a line break without adding a character to the text.
#let breakable(word) = word.clusters().join(box())
// As a function, it is compiled once for each length.
#let word-of(least) = regex("[!-~À-ɏͰ-ӿ]{" + str(least) + ",}")
#let words(string, room) = {
  let long = word-of(if room == none { 45 } else { int(room / 7.5pt) + 1 })
  if not string.contains(long) { return string }
  show long: it => if room == none { breakable(it.text) } else {
    context if measure(it).width > room { breakable(it.text) } else { it }
  }
  string
}

#let inline(spans, room: none) = for span in spans {
  // Typst breaks an address well enough at its punctuation.
  let whole = span.link == span.text and room == none and not span.text.contains(regex("[^/.]{60}"))
  let it = if whole { span.text } else { words(span.text, room) }
  if whole and span.text.len() < 65 { it = box(it) }
  if span.code { it = text(font: ("DejaVu Sans Mono", sheet.cjk), size: 0.82em, it) }
  if span.bold { it = text(weight: "bold", it) }
  if span.italic { it = emph(it) }
  if span.strike { it = strike(it) }
  if span.blank { it = highlight(fill: rgb("#FFF2A8"), it) }
  if span.link != "" and not span.link.starts-with("#") { it = link(span.link, text(rgb("#1A5A96"), it)) }
  if span.clause != "" { it = link(label("clause-" + span.clause), it) }
  it
}

#let hung(mark, width, body) = par(hanging-indent: width, box(width: width, mark + [ ]) + body)
#let anchor(number) = if number != "" [#metadata(none)#label("clause-" + number)]
#let caption(it) = text(9.5pt, text(accent, weight: "bold", it.label + ". ") + inline(it.caption))

#let grid-of(it, nested) = {
  set text(it.size * 1pt)
  set par(leading: 0.55em)
  // Only a very long row is split between pages.
  let tall(row) = row.zip(it.widths).any(((cell, width)) => plain(cell).len() > 3 * width)
  let cells(row, ..look) = row.zip(it.widths).map(((cell, width)) => {
    let room = (width - 2 * sheet.padding) * if nested { 0.85pt } else { 1pt }
    table.cell(breakable: tall(row), text(..look, inline(cell, room: room)))
  })
  if it.label != "" { block(sticky: true, above: 16pt, below: 7pt, caption(it)) }
  block(below: 16pt, breakable: it.rows.len() > 6 or plain(it.rows.flatten()).len() > 900, table(
    columns: it.widths.map(width => width * 1fr),
    align: it.aligns.map(side => (left: left, center: center, right: right).at(side)),
    inset: (x: sheet.padding * 1pt, y: 5.5pt),
    stroke: (_, y) => (bottom: hairline, top: if y == 0 { 0.8pt + accent } else { hairline }),
    fill: (_, y) => if y == 0 { rgb("#EEF1F5") },
    table.header(..cells(it.rows.first(), weight: "bold", fill: accent)),
    ..it.rows.slice(1).map(cells).flatten(),
  ))
}

#let signatures(it) = block(breakable: it.signers.len() > 6, above: 16pt, {
  if it.lead != () { block(sticky: true, inline(it.lead)) }
  for pair in it.signers.chunks(2) {
    block(breakable: false, above: 22pt, grid(columns: (48pt, 1fr, 28pt, 48pt, 1fr),
      ..pair.enumerate().map(((side, signer)) => (
        grid.cell(x: side * 3, y: 0, colspan: 2, inset: (bottom: 10pt), inline(signer, room: 200pt)),
        ..it.fields.enumerate().map(((row, name)) => (
          grid.cell(x: side * 3, y: row + 1, inset: (top: 18pt), text(10pt, name + ":")),
          grid.cell(x: side * 3 + 1, y: row + 1, stroke: (bottom: 0.4pt), none),
        )),
      )).flatten()))
  }
})

#let blocks(all, nested: true) = for (at, it) in all.enumerate() {
  let kind = it.at("is")
  if kind == "Heading" {
    if it.new_page and not nested { pagebreak(weak: true) }
    let numbered = it.number != ""
    show heading: shown => if numbered {
      block(sticky: true, grid(columns: (indent, 1fr), it.number, shown.body))
    } else { shown }
    [#heading(level: it.level, numbering: if numbered { (..) => it.number }, inline(it.text))#if numbered {
      label("clause-" + it.number)
    }]
  } else if kind == "Paragraph" {
    let body = if it.number != "" {
      grid(columns: (indent, 1fr), anchor(it.number) + it.number, par(inline(it.text)))
    } else if it.indented { pad(left: indent, par(inline(it.text))) } else { par(inline(it.text)) }
    let next = all.at(at + 1, default: (:)).at("is", default: "")
    if next == "Listing" and plain(it.text).len() < 300 { block(sticky: true, body) } else { body }
  } else if kind == "Listing" {
    let items = it.items.map(blocks)
    pad(left: if it.indented { indent } else { 0pt },
      if it.marker == "-" { list(..items) } else { enum(numbering: it.marker, start: it.start, ..items) })
  } else if kind == "Quote" {
    block(stroke: (left: 2pt + rgb("#C8CCD2")), inset: (left: 12pt, y: 4pt), text(rgb("#404040"), blocks(it.blocks)))
  } else if kind == "Code" {
    show regex("\S{60,}"): long => breakable(long.text)
    block(width: 100%, fill: rgb("#F4F5F7"), inset: 8pt, raw(it.source, block: true))
  } else if kind == "Table" {
    grid-of(it, nested)
  } else if kind == "Figure" {
    block(breakable: false, width: 100%, above: 16pt, below: 16pt, {
      layout(room => align(center,
        image(it.picture.path, width: calc.min(it.picture.width * 1pt, room.width), alt: plain(it.caption))))
      block(above: 8pt, caption(it))
      if it.note != () { block(above: 6pt, text(8.5pt, muted, inline(it.note))) }
    })
  } else if kind == "References" {
    set text(10pt)
    for (at, entry) in it.entries.enumerate() {
      block(breakable: false, spacing: 1.05em, if it.numbered {
        hung("[" + str(at + 1) + "]", 26pt, inline(entry))
      } else { par(hanging-indent: indent, inline(entry)) })
    }
  } else if kind == "Signatures" {
    signatures(it)
  }
}

#if doc.look != "letter" {
  set align(if formal { center } else { left })
  set par(leading: 0.45em)
  let size = if formal or plain(doc.title).len() > 90 { 19pt } else { 25pt }
  block(width: 100%, below: 12pt, text(size, accent, weight: "bold", inline(doc.title)))
  if doc.subtitle != () { block(width: 100%, below: 12pt, text(13.5pt, muted, inline(doc.subtitle))) }
  if doc.byline != () { block(width: 100%, below: 12pt, text(10.5pt, muted, inline(doc.byline))) }
  block(below: 20pt, line(length: 100%, stroke: 0.9pt + accent))
}
#for (landscape, run) in sheet.runs {
  if landscape { page(flipped: true, blocks(run, nested: false)) } else { blocks(run, nested: false) }
}
