package redact

import (
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"strings"

	"windvane.dev/windvane/engine/object/merge"
)

const (
	// window is the length from which any piece of a value is found. It is the number of bytes in a uint64.
	window = 8
	// maxCredential is the length up to which a value is taken for a credential, such as a URL with a password, and
	// not for a document. Each of its words is secret, where most words of a document are ordinary ones.
	maxCredential = 1 << 10
	// maxText is the length to which a text is cut before it is searched. Messages are shortened further afterwards.
	maxText = 8 << 10
)

var (
	// serverDiff matches the diff with which the API server refuses a change to a Pod or a volume.
	// It shows the values from before the Secret was rotated, which no pass knows any longer.
	serverDiff = regexp.MustCompile(`(?s)\n(@@ -\d|[ \x{a0}]{2}core\.\w+\{).*`)
	// byteList matches bytes as Go prints them with %#v and %v.
	byteList = regexp.MustCompile(`\[\](byte|uint8)\{[^}]+\}?|\[\d{1,3}( \d{1,3}){3,}\]`)
	word     = regexp.MustCompile(`[a-z0-9\x{80}-\x{10ffff}]{4,}`)
)

// replacePieces redacts what is left of a value after a server has cut, split or reformatted it.
// What the rule's text or the watched object shows anyway stays.
func (s *Secrets) replacePieces(text string) string {
	if len(s.values) == 0 {
		return text
	}
	if len(text) > maxText {
		text = strings.ToValidUTF8(text[:maxText], "")
	}
	text = serverDiff.ReplaceAllString(text, " "+Placeholder)
	text = byteList.ReplaceAllString(text, Placeholder)
	metadata := func(field string) string { return " " + merge.ScalarAt(s.object, "metadata", field) }
	search := newPieceSearch(text, s.public()+metadata("namespace")+metadata("name")+" "+Placeholder)
	for value, from := range s.values {
		folded := foldCase(value)
		if from&asPart != 0 {
			search.hideWord(folded)
		}
		if from == asPart {
			continue
		}
		search.hideWindows(folded)
		search.hideWindows(foldCase(base64.StdEncoding.EncodeToString([]byte(value))))
		if len(value) <= maxCredential {
			search.hideWindows(hex.EncodeToString([]byte(value)))
			for _, w := range word.FindAllString(folded, -1) {
				search.hideWord(w)
			}
		}
	}
	return search.redact(text)
}

// pieceSearch marks the secret bytes of one text. It indexes the text and scans the values, because those are larger.
// All its strings have been through foldCase.
type pieceSearch struct {
	text, public string
	// windows maps each run of window bytes of the text to the offsets at which it starts.
	windows map[uint64][]int
	hidden  []bool
}

func newPieceSearch(text, public string) *pieceSearch {
	p := &pieceSearch{
		text:    foldCase(text),
		public:  foldCase(public),
		windows: map[uint64][]int{},
		hidden:  make([]bool, len(text)),
	}
	eachWindow(p.text, func(bytes uint64, at int) { p.windows[bytes] = append(p.windows[bytes], at) })
	eachWindow(p.public, func(bytes uint64, _ int) { delete(p.windows, bytes) })
	return p
}

func eachWindow(text string, visit func(bytes uint64, at int)) {
	var bytes uint64
	for i := range len(text) {
		bytes = bytes<<8 | uint64(text[i])
		if i >= window-1 {
			visit(bytes, i-window+1)
		}
	}
}

// hideWindows hides every run of window bytes that the text shares with a value.
func (p *pieceSearch) hideWindows(value string) {
	eachWindow(value, func(bytes uint64, _ int) {
		if offsets, found := p.windows[bytes]; found {
			for _, at := range offsets {
				p.hide(at, at+window)
			}
			delete(p.windows, bytes)
		}
	})
}

// hideWord hides a string wherever it is not inside a longer word. A very short one stays where it has a space on both
// sides or is the index of a list, because it is then a part of the message itself.
func (p *pieceSearch) hideWord(w string) {
	offsets := wordOffsets(p.text, w)
	if len(offsets) == 0 || containsWord(p.public, w) {
		return
	}
	for _, at := range offsets {
		end := at + len(w)
		before, after := p.text[:at], p.text[end:]
		inProse := strings.HasSuffix(before, " ") && strings.HasPrefix(after, " ")
		isIndex := strings.HasSuffix(before, "[") && strings.Trim(w, "0123456789") == ""
		if len(w) >= minInMessage || !inProse && !isIndex {
			p.hide(at, end)
		}
	}
}

// hide marks a range, and the rest of the words at its ends, so that the result does not show how much has matched.
func (p *pieceSearch) hide(start, end int) {
	for start > 0 && splitsWord(p.text, start) && !p.hidden[start-1] {
		start--
	}
	for end < len(p.text) && splitsWord(p.text, end) && !p.hidden[end] {
		end++
	}
	for i := start; i < end; i++ {
		p.hidden[i] = true
	}
}

// redact puts the Placeholder in place of each run of hidden bytes in the original text.
func (p *pieceSearch) redact(text string) string {
	var out strings.Builder
	for i, hidden := range p.hidden {
		if !hidden {
			out.WriteByte(text[i])
		} else if i == 0 || !p.hidden[i-1] {
			out.WriteString(Placeholder)
		}
	}
	return out.String()
}

// wordOffsets returns where a text has a string that is not inside a longer word.
func wordOffsets(text, w string) (offsets []int) {
	for from := 0; ; {
		i := strings.Index(text[from:], w)
		if i < 0 {
			return offsets
		}
		at := from + i
		if !splitsWord(text, at) && !splitsWord(text, at+len(w)) {
			offsets = append(offsets, at)
		}
		from = at + 1
	}
}

func containsWord(text, w string) bool { return len(wordOffsets(text, w)) > 0 }

// splitsWord reports whether an offset lies between two letters or digits. Every byte outside ASCII counts as a letter.
func splitsWord(text string, at int) bool {
	isLetter := func(c byte) bool { return c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' }
	return at > 0 && at < len(text) && isLetter(text[at-1]) && isLetter(text[at])
}

// foldCase lowers only ASCII letters, so that offsets stay the same.
func foldCase(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if c >= 'A' && c <= 'Z' {
			folded[i] = c | 0x20
		}
	}
	return string(folded)
}
