package main

import (
	"bytes"
	"fmt"
	"html"
	"strconv"
	"strings"
)

// A picture is a grid of labelled cells.
type picture struct {
	part, title, legend string
	cells               [][]cell
	// The rows and the columns are numbered in these steps.
	rowStep, columnStep int
}

// A cell with no label is a gap. Cells of one group have one colour.
type cell struct {
	label string
	group int
}

// labels returns the grid with a heading before each row and above each column, and the length of its longest label.
func (p picture) labels() (grid [][]string, longest int) {
	grid = [][]string{{""}}
	for column := range p.cells[0] {
		grid[0] = append(grid[0], strconv.Itoa(column*p.columnStep))
	}
	for row, cells := range p.cells {
		line := []string{strconv.Itoa(row * p.rowStep)}
		for _, c := range cells {
			line, longest = append(line, c.label), max(longest, len(c.label))
		}
		grid = append(grid, line)
	}
	return grid, longest
}

func drawText(pictures []picture) []byte {
	var parts []string
	for _, p := range pictures {
		text := p.title + "\n" + p.legend + "\n\n"
		grid, width := p.labels()
		for _, labels := range grid {
			line := fmt.Sprintf("%3s |", labels[0])
			for _, label := range labels[1:] {
				line += fmt.Sprintf(" %*s", width, label)
			}
			text += strings.TrimRight(line, " ") + "\n"
		}
		parts = append(parts, text)
	}
	return []byte(strings.Join(parts, "\n"))
}

// colour gives the eight quads of a warp their own hues, and a quad's four threads their own shades.
func colour(group, groups int) string {
	hues := [...][3]int{{230, 80, 80}, {240, 160, 40}, {200, 200, 40}, {70, 190, 90}, {50, 190, 200}, {80, 130, 240}, {160, 100, 230}, {230, 100, 190}}
	hue, white := hues[group%8], 50
	if groups > len(hues) {
		hue, white = hues[group/4%8], 80-group%4*16
	}
	for i := range hue {
		hue[i] += (255 - hue[i]) * white / 100
	}
	return fmt.Sprintf("#%02x%02x%02x", hue[0], hue[1], hue[2])
}

func drawSVG(pictures []picture) []byte {
	const margin, lineHeight, letterWidth = 12, 20, 8
	var body bytes.Buffer
	width, y := 0, margin
	text := func(x int, attributes, label string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y+lineHeight*7/10, attributes, html.EscapeString(label))
	}
	for _, p := range pictures {
		text(margin, ` font-weight="bold"`, p.title)
		y += lineHeight
		text(margin, "", p.legend)
		y += lineHeight * 3 / 2
		grid, longest := p.labels()
		cellWidth, groups := (longest+1)*letterWidth, 0
		for _, cells := range p.cells {
			for _, c := range cells {
				groups = max(groups, c.group+1)
			}
		}
		for row, labels := range grid {
			for column, label := range labels {
				x := margin + column*cellWidth
				switch {
				case label == "":
				case row == 0 || column == 0:
					text(x+cellWidth/2, ` text-anchor="middle" fill="#666"`, label)
				default:
					fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s" stroke="#fff"/>`, x, y, cellWidth, lineHeight, colour(p.cells[row-1][column-1].group, groups))
					text(x+cellWidth/2, ` text-anchor="middle"`, label)
				}
			}
			y += lineHeight
		}
		width, y = max(width, len(grid[0])*cellWidth, letterWidth*max(len(p.title), len(p.legend))), y+margin
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="monospace" font-size="12">
<rect width="%[1]d" height="%[2]d" fill="#fff"/>
%s</svg>
`, width+2*margin, y, &body)
}
