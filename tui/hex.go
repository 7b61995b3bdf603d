package tui

import (
	"fmt"

	"github.com/tickshark/tickshark/tui/internal/screen"
)

const offsetWidth = 5

func hexWidth(perLine int) int { return offsetWidth + 4*perLine }

func bytesPerLine(width int) int {
	n := 16
	for n > 4 && hexWidth(n) > width {
		n /= 2
	}
	return n
}

// drawHex scrolls to the bytes from one offset up to another, and lights them.
func drawHex(a screen.Area, data []byte, from, to int, click func(offset int)) {
	perLine := bytesPerLine(a.W)
	top := 0
	if (to-1)/perLine >= a.H {
		top = clamp(from/perLine-min(1, a.H-1), 0, (len(data)-1)/perLine+1-a.H)
	}
	textColumn := offsetWidth + 3*perLine
	for y := 0; y < a.H && (top+y)*perLine < len(data); y++ {
		start := (top + y) * perLine
		a.Text(0, y, faint, fmt.Sprintf("%04x", start&0xffff))
		for i, b := range data[start:min(start+perLine, len(data))] {
			digits, letter := span{fmt.Sprintf("%02x", b), plain}, span{"·", faint}
			if b >= ' ' && b <= '~' {
				letter = span{string(rune(b)), plain}
			}
			if at := start + i; at >= from && at < to {
				digits.style, letter.style = selected, selected
				if at+1 < to && i+1 < perLine {
					digits.text += " "
				}
			}
			drawSpans(a, offsetWidth+3*i, y, digits)
			drawSpans(a, textColumn+i, y, letter)
		}
	}
	a.Sub(offsetWidth, 0, 3*perLine, a.H).OnClick(func(x, y int) { click((top+y)*perLine + x/3) })
}
