package bench

import "testing"

// BenchmarkOAuth2 counts the tokens that an engine fetches when it starts with many objects that each call one API.
func BenchmarkOAuth2(b *testing.B) {
	workload(b, func() {
		l, count := newLab(b), size(1000)
		directory := l.NewEndpoint().AsDirectory()
		l.seedWidgets(count)
		l.start(widgetRule + `
actions:
  - name: members
    http:
      url: ` + directory.URL + `/groups/${object.metadata.name}/members
      auth: {oauth2: {tokenURL: "` + directory.URL + `/token", clientID: me, clientSecret: secret}}
      pages: {next: response.json.nextCursor, param: cursor}
      save: response.json.members
`)
		const pages = 2
		calls := len(directory.AwaitCalls(pages*count + 1))
		rows := results.section("%d objects that read two pages of an OAuth2 API", count)
		rows.atMost("Tokens fetched", "", samples{float64(directory.Tokens())}, 1)
		rows.atMost("Other requests per object", "", samples{float64(calls-directory.Tokens()) / float64(count)}, pages)
	})
}
