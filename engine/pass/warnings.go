package pass

// warningHolder is a world that holds back the API server's warnings about writes, because
// they may quote a Secret value.
type warningHolder interface {
	// ShowWarnings shows the warnings so far, each as redact rewrites it.
	ShowWarnings(redact func(text string) string)
}

// showWarnings shows the warnings about the pass's writes, without the Secret values that the pass has met.
func (c *passContext) showWarnings() {
	if holder, ok := c.World.(warningHolder); ok {
		holder.ShowWarnings(c.secrets.Text)
	}
}
