package expression

import (
	_ "crypto/sha512" // Package reference accepts only the digests whose algorithm is linked.
	"errors"
	"net/url"
	"strconv"

	"github.com/distribution/reference"
)

var addressFunctions = []*Function{
	{
		Name: "parseImage",
		Doc: "The `registry`, `repository`, `tag` and `digest` of an image, as a container runtime reads it. " +
			"The tag is `latest` if the image has neither a tag nor a digest. A part that is missing is nil.",
		Example:    `parseImage("nginx:1.27")`,
		Result:     `{"registry":"docker.io","repository":"library/nginx","tag":"1.27"}`,
		parameters: []parameter{{name: "image", accepts: anImage, flow: disclosesShape}},
		returns:    kindMap,
		call:       imageParts,
	},
	{
		Name: "parseURL",
		Doc: "The `scheme`, `user`, `password`, `host`, `port`, `path`, `query` and `fragment` of a URL that has a " +
			"scheme and a host, decoded. `query` has the first value of each name. A part that is missing is nil.",
		Example:    `parseURL("https://shop.example:8443/a%20b?page=2")`,
		Result:     `{"host":"shop.example","path":"/a b","port":8443,"query":{"page":"2"},"scheme":"https"}`,
		parameters: []parameter{{name: "url", accepts: aURL, flow: disclosesShape}},
		returns:    kindMap,
		makesKeys:  true,
		call:       urlParts,
	},
}

var (
	anImage = parsedText("an image such as nginx:1.27", shortText(1<<10, reference.ParseNormalizedNamed))
	// aURL is uncached, because the cache would keep passwords in memory.
	aURL = uncached(parsedText("a URL such as https://example.com/a", shortText(64<<10, parseURL)))
)

func imageParts(m *machine, a arguments) (any, error) {
	image := reference.TagNameOnly(a[0].(reference.Named))
	texts := map[string]string{"registry": reference.Domain(image), "repository": reference.Path(image)}
	if tagged, ok := image.(reference.Tagged); ok {
		texts["tag"] = tagged.Tag()
	}
	if digested, ok := image.(reference.Digested); ok {
		texts["digest"] = digested.Digest().String()
	}
	return m.textMap(texts), nil
}

// textMap returns a map of the texts that are not empty. They may have been decoded, so they need not be UTF-8.
func (m *machine) textMap(texts map[string]string) map[string]any {
	parts := m.newMap(len(texts))
	for name, text := range texts {
		if text != "" {
			m.chargeWrite(len(text))
			parts[name] = m.bytesToText([]byte(text))
		}
	}
	return parts
}

func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err == nil && (u.Scheme == "" || u.Hostname() == "") {
		err = errors.New("it lacks a scheme or a host")
	}
	return u, err
}

func urlParts(m *machine, a arguments) (any, error) {
	u := a[0].(*url.URL)
	m.charge(parseSteps + len(u.RawQuery))
	password, _ := u.User.Password()
	parts := m.textMap(map[string]string{
		"scheme": u.Scheme, "user": u.User.Username(), "password": password,
		"host": u.Hostname(), "path": u.Path, "fragment": u.Fragment,
	})
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil {
			return nil, errors.New("the port is over 65535")
		}
		parts["port"] = int64(port)
	}
	values, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errors.New("the query is not percent-encoded names and values, separated by &")
	}
	if len(values) > 0 {
		query := m.newMap(len(values))
		for name := range values {
			query[m.bytesToText([]byte(name))] = m.bytesToText([]byte(values.Get(name)))
		}
		parts["query"] = query
	}
	return parts, nil
}
