package expression

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"golang.org/x/crypto/bcrypt"
)

// Unlike hash(), these functions disclose their arguments. Other programs accept their results in place of a password,
// and public tables turn the SHA-256 of a common password back into it.
var digestFunctions = []*Function{
	{
		Name: "sha256",
		Doc: "The SHA-256 of the string, in hexadecimal. That of Secret data is Secret data too: " +
			"to notice a change, use `hash`.",
		Example:    `sha256("abc")[:16]`,
		Result:     `"ba7816bf8f01cfea"`,
		parameters: textParam,
		returns:    kindText,
		call: func(m *machine, a arguments) (any, error) {
			m.chargeDigest(len(a.text(0)))
			sum := sha256.Sum256([]byte(a.text(0)))
			return hex.EncodeToString(sum[:]), nil
		},
	},
	{
		Name: "hmac",
		Doc: "The HMAC-SHA256 of the string under a key that is not empty, in hexadecimal. " +
			"It is Secret data if either argument is.",
		Example: `hmac("what do ya want for nothing?", "Jefe")[:16]`,
		Result:  `"5bdcc146bf60754e"`,
		parameters: []parameter{
			{name: "text", accepts: aText, flow: disclosesShape},
			{name: "key", accepts: aText, flow: disclosesShape},
		},
		returns: kindText,
		call: func(m *machine, a arguments) (any, error) {
			if a.text(1) == "" {
				return nil, errors.New("the key is empty, so anyone could compute the result")
			}
			m.chargeDigest(len(a.text(0)) + len(a.text(1)))
			mac := hmac.New(sha256.New, []byte(a.text(1)))
			mac.Write([]byte(a.text(0)))
			return hex.EncodeToString(mac.Sum(nil)), nil
		},
	},
	{
		Name: "bcrypt",
		Doc: "The bcrypt hash of a password of 1 to 72 bytes, with the cost 10 and a random salt. " +
			"It is allowed only inside `create`.",
		Example:       `bcrypt("password")[:7]`,
		Result:        `"$2a$10$"`,
		parameters:    []parameter{{name: "password", accepts: aText, flow: disclosesShape}},
		returns:       kindText,
		returnsSecret: true,
		call:          bcryptHash,
	},
}

// chargeDigest charges for hashing a number of bytes, which takes several times as long as reading them.
func (m *machine) chargeDigest(bytes int) { m.chargeRead(parseSteps*bytesReadPerStep + 8*bytes) }

// bcryptPlaceholder has the form and the length of a hash.
const bcryptPlaceholder = "$2a$10$....................................................."

func bcryptHash(m *machine, a arguments) (any, error) {
	const (
		cost    = 10
		longest = 72
		// bcrypt is slow on purpose. This lets one evaluation make ten hashes.
		steps = maxSteps / 11
	)
	if a.text(0) == "" || len(a.text(0)) > longest {
		return nil, errors.New("the password must have from 1 to 72 bytes")
	}
	m.chargeRead(steps * bytesReadPerStep)
	if (Wrapper{m.env}).TakePlaceholder() {
		return bcryptPlaceholder, nil
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(a.text(0)), cost)
	if err != nil {
		return nil, err
	}
	m.env.MarkSecret(string(hash))
	return string(hash), nil
}
