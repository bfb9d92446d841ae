package expression

import "github.com/Masterminds/semver/v3"

var versionFunctions = []*Function{
	{
		Name: "compareVersions",
		Doc: "-1, 0 or 1, as the first [semantic version](https://semver.org) is lower than, equal to or higher than " +
			"the second. A version may begin with `v`, and `1.2` is `1.2.0`.",
		Example: `compareVersions("v1.10.0", "1.9")`,
		Result:  `1`,
		parameters: []parameter{
			{name: "version", accepts: aVersion, flow: readsShape},
			{name: "other", accepts: aVersion, flow: readsShape},
		},
		returns: kindNumber,
		call: func(_ *machine, a arguments) (any, error) {
			return int64(a[0].(*semver.Version).Compare(a[1].(*semver.Version))), nil
		},
	},
	{
		Name: "versionMatches",
		Doc: "True if the version is in the [range](https://github.com/Masterminds/semver#basic-comparisons), " +
			"such as `^1.2` or `>=1.2 <1.5`. Unlike in Helm, a version with a suffix is not left out: " +
			"`1.3.0-rc.1` comes just before `1.3.0`.",
		Example: `versionMatches("v1.30.2-eks-1552ad0", ">=1.29")`,
		Result:  `true`,
		parameters: []parameter{
			{name: "version", accepts: aVersion, flow: readsShape},
			{name: "range", accepts: aVersionRange, flow: readsShape},
		},
		returns: kindBool,
		call: func(m *machine, a arguments) (any, error) {
			m.charge(parseSteps)
			return a[1].(*semver.Constraints).Check(a[0].(*semver.Version)), nil
		},
	},
}

var (
	aVersion      = parsedText("a version such as 1.2.3", shortText(256, semver.NewVersion))
	aVersionRange = parsedText("a range of versions such as >=1.2", shortText(256, parseVersionRange))
)

// parseVersionRange includes pre-releases, because managed clusters report versions such as v1.30.2-eks-1552ad0.
// Those would otherwise be neither below nor above any release.
func parseVersionRange(text string) (*semver.Constraints, error) {
	versions, err := semver.NewConstraint(text)
	if err == nil {
		versions.IncludePrerelease = true
	}
	return versions, err
}
