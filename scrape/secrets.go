package scrape

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/common/config"
)

// secretsOf lists the credentials that an error page could echo, longest first.
func secretsOf(u *url.URL, settings config.HTTPClientConfig) []string {
	secrets := []string{u.RawQuery}
	for _, values := range u.Query() {
		secrets = append(secrets, values...)
	}
	if auth := settings.Authorization; auth != nil {
		secrets = append(secrets, string(auth.Credentials))
	}
	if auth := settings.BasicAuth; auth != nil {
		pair := auth.Username + ":" + string(auth.Password)
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(pair)), cmp.Or(string(auth.Password), auth.Username))
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(secrets, func(s string) bool { return s == "" })
}

func (c *Client) withoutSecrets(err error) error {
	hide := func(text string) string {
		for _, secret := range c.secrets {
			text = strings.ReplaceAll(text, secret, "***")
		}
		return text
	}
	if content, ok := errors.AsType[*contentError](err); ok {
		content.quote = hide(content.quote)
	} else if hidden := hide(err.Error()); hidden != err.Error() {
		return errors.New(hidden) // net/http quotes a reply that it cannot parse
	}
	return err
}
