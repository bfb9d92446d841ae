package ui

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// pageSize is how many rows of a list are shown at once.
const pageSize = 100

// filterable is a row of a list.
type filterable interface {
	// state returns the state by which the row is filtered, and text what a search looks at.
	state() string
	text() string
}

// list is the part of some rows that a page's query selects. The query holds all of the choice, so a link shares it.
type list[T filterable] struct {
	Rows []T
	// Search and State are the parameters q and state.
	Search, State string
	// Choices has a link for all states, and one for each state that occurs.
	Choices []choice
	// All counts the rows before any filter, and Found those after. First and Last number the rows that are shown.
	All, Found, First, Last int
	// Previous and Next are the addresses of the neighbouring pages, or empty.
	Previous, Next string
}

type choice struct {
	link
	Count   int
	Current bool
}

// filter keeps the rows whose text has every word of the search, and whose state is among those asked for.
func filter[T filterable](r *request, rows []T) *list[T] {
	query := r.URL.Query()
	l := &list[T]{Search: query.Get("q"), State: query.Get("state"), All: len(rows)}
	words, states := strings.Fields(strings.ToLower(l.Search)), strings.Split(l.State, ",")
	counts, searched := map[string]int{}, 0
	for _, row := range rows {
		if len(words) > 0 && !containsAll(strings.ToLower(row.text()), words) {
			continue
		}
		counts[row.state()]++
		searched++
		if l.State == "" || slices.Contains(states, row.state()) {
			l.Rows = append(l.Rows, row)
		}
	}
	page, _ := strconv.Atoi(query.Get("page")) // Anything but a number means the first page.
	query.Del("page")
	path := r.URL.EscapedPath()
	l.Choices = []choice{{link{"All", withQuery(path, query, "state", "")}, searched, l.State == ""}}
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		to := link{state, withQuery(path, query, "state", state)}
		l.Choices = append(l.Choices, choice{to, counts[state], slices.Contains(states, state)})
	}
	l.turnTo(page, func(page int) string { return withQuery(path, query, "page", strconv.Itoa(page)) })
	return l
}

func containsAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// turnTo keeps the rows of one page, or of the nearest that exists. Pages count from 1.
func (l *list[T]) turnTo(page int, addressOf func(page int) string) {
	l.Found = len(l.Rows)
	pages := (l.Found + pageSize - 1) / pageSize
	page = max(1, min(page, pages))
	l.First, l.Last = (page-1)*pageSize+1, min(page*pageSize, l.Found)
	l.Rows = l.Rows[l.First-1 : l.Last]
	if page > 1 {
		l.Previous = addressOf(page - 1)
	}
	if page < pages {
		l.Next = addressOf(page + 1)
	}
}
