package issuefile

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// label is a line that opens a section of an issue.
type label int

const (
	noLabel label = iota
	descriptionLabel
	criteriaLabel
	dependenciesLabel
)

// line is one line of Markdown. People's lists are looser than CommonMark's, with lines at the
// wrong depth and bullets from word processors, so goldmark is asked only for code, comments and headings.
type line struct {
	number int
	raw    string
	indent int
	// text is what follows the line's marks: those of a heading, a bullet, a box and a label.
	text string

	code, comment bool
	// rule is set for a horizontal rule, the line under a heading, and a heading with no words.
	rule    bool
	heading int
	bullet  bool
	boxed   bool
	mark    string
	label   label
}

func (l line) blank() bool { return strings.TrimSpace(l.raw) == "" }

// empty reports whether the line has nothing for a reader.
func (l line) empty() bool { return l.blank() || l.rule || l.comment }

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	bulletMark = lazy(`^(?:(?:[-*+–—·]|\d{1,9}[.)])(?:[\s\p{Zs}]+|$)|[•◦▪‣●][\s\p{Zs}]*)`)
	boxMark    = lazy(`^[-*+]?(?:\[[\s\p{Zs}]*([^\]\s\p{Zs}\d]?)[\s\p{Zs}]*\]|([☐☑☒]))(?:[\s\p{Zs}]+|$)`)
	labelMark  = lazy(`(?i)^[#\p{So}\x{FE0F}\p{Zs}]*[*_]*(?:(description)|(acceptance[ _\p{Zs}-]+criteri(?:a|on)|definition of done)|(dependenc(?:y|ies)|depends[ _]on))` +
		`[*_ \p{Zs}]*(?:[:：](?:[*_]+(?:\s|$))?[\s\p{Zs}]*|$)`)
)

func splitLines(source string) []line {
	raws := strings.Split(source, "\n")
	lines, starts := make([]line, len(raws)), make([]int, len(raws)+1)
	for i, raw := range raws {
		lines[i] = line{number: i + 1, raw: raw, indent: indentOf(raw), text: strings.TrimSpace(raw)}
		starts[i+1] = starts[i] + len(raw) + 1
	}
	markBlocks([]byte(source), func(offset int) *line {
		next, _ := slices.BinarySearch(starts, offset+1)
		return &lines[min(next, len(lines))-1]
	})
	for i := range lines {
		if l := &lines[i]; !l.code && !l.comment && l.text != "" {
			l.readMarks()
		}
	}
	return lines
}

func indentOf(raw string) int {
	const tabWidth = 4
	margin := raw[:len(raw)-len(strings.TrimLeftFunc(raw, unicode.IsSpace))]
	return len([]rune(margin)) + (tabWidth-1)*strings.Count(margin, "\t")
}

// markBlocks parses no lists or quotes. Nothing nests then, so the time is linear, and a fence is found at any depth.
func markBlocks(source []byte, lineAt func(offset int) *line) {
	blocks := parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 1),
		util.Prioritized(parser.NewThematicBreakParser(), 2),
		util.Prioritized(parser.NewATXHeadingParser(), 3),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 4),
		util.Prioritized(parser.NewHTMLBlockParser(), 5),
		util.Prioritized(anyIndent{parser.NewParagraphParser()}, 6),
	))
	for node := blocks.Parse(text.NewReader(source)).FirstChild(); node != nil; node = node.NextSibling() {
		segments := node.Lines().Sliced(0, node.Lines().Len())
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			for _, segment := range segments {
				lineAt(segment.Start).code = true
			}
		case *ast.HTMLBlock:
			if node.HasClosure() {
				segments = append(segments, node.ClosureLine)
			}
			for _, segment := range segments {
				lineAt(segment.Start).comment = node.HTMLBlockType == ast.HTMLBlockType2
			}
		case *ast.Heading:
			// A list item with a rule under it is no heading.
			if len(segments) == 1 && !bulletMark().MatchString(lineAt(segments[0].Start).text) {
				l := lineAt(segments[0].Start)
				l.heading, l.text = node.Level, strings.TrimSpace(string(segments[0].Value(source)))
			}
		}
	}
}

// anyIndent makes an indented line a paragraph's, since it may be a nested list.
type anyIndent struct{ parser.BlockParser }

func (anyIndent) CanAcceptIndentedLine() bool { return true }

func (l *line) readMarks() {
	if len(l.text) >= 3 && strings.Trim(l.text, "-=_* ") == "" || strings.Trim(l.text, "#") == "" {
		l.rule = true
		return
	}
	if l.heading == 0 {
		mark := bulletMark().FindString(l.text)
		l.bullet, l.text = mark != "", l.text[len(mark):]
	}
	if box := boxMark().FindStringSubmatch(l.text); box != nil {
		l.boxed, l.mark, l.text = true, box[1]+box[2], l.text[len(box[0]):]
		return
	}
	if names := labelMark().FindStringSubmatch(l.text); names != nil {
		l.label = label(1 + slices.IndexFunc(names[1:], func(name string) bool { return name != "" }))
		l.text = l.text[len(names[0]):]
	}
}

// verbatim joins lines as they were written.
func verbatim(lines []line) string {
	raws := make([]string, len(lines))
	for i, l := range lines {
		raws[i] = l.raw
	}
	return strings.Join(raws, "\n")
}

// outdent is verbatim without the indentation that all the lines share.
func outdent(lines []line) string {
	margin, found := "", false
	for _, l := range lines {
		if l.blank() {
			continue
		}
		if !found {
			margin, found = l.raw[:len(l.raw)-len(strings.TrimLeft(l.raw, " \t"))], true
		}
		for !strings.HasPrefix(l.raw, margin) {
			margin = margin[:len(margin)-1]
		}
	}
	return strings.ReplaceAll("\n"+verbatim(lines), "\n"+margin, "\n")[1:]
}
