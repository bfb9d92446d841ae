package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const pairedFeatures = "guard rollout libraries groups shared once existing tenants restore selectors failover helm"

// testsOfPairs names the features that each test uses together. The first three cover every pair. The others are about
// one place where a feature breaks an assumption of another.
var testsOfPairs = map[string]string{
	"TestFeaturesTogetherForATenant":       "tenants " + playedTogether,
	"TestFeaturesTogetherUnderHelm":        "helm " + playedTogether,
	"TestChartServesRuleObjectsAndTenants": "helm tenants",

	"TestRolloutIsHeldFirst":                                       "guard rollout",
	"TestRolloutDoesNotBypassTheDeleteGuard":                       "guard rollout",
	"TestRolloutChecksAStableRevisionThatWasSuspended":             "guard rollout",
	"TestAnEditOfALibraryIsHeld":                                   "guard libraries",
	"TestADeleteBehindTheWaitOfAnItemIsHeld":                       "guard groups",
	"TestSharedChildrenAreGuardedAgainstInputsAndEdits":            "guard shared",
	"TestAChangedSharedChildIsJudgedAsOneInput":                    "guard shared",
	"TestPlatformSurvivesABadImage":                                "rollout libraries failover",
	"TestRolloutCountsObjectsThatHaveYetToWrite":                   "rollout groups",
	"TestTheStableSharedChildWinsUntilAllItsParentsHaveMoved":      "rollout shared",
	"TestRolloutCountsAFailedOnceChildThatIsGone":                  "rollout once",
	"TestAnOldLedgerTakesNoObjectBackToItsRevision":                "rollout restore",
	"TestRolloutKeepsItsLimitWithAStaleLeader":                     "rollout failover",
	"TestRolloutKeepsItsTimeoutAcrossARestart":                     "rollout failover",
	"TestRolloutWaitsForObjectsThatCannotBeListed":                 "rollout failover",
	"TestRolloutReplaysTheHooksOfAKindThatOnlyTheCandidateWatches": "rollout failover",
	"TestChartKeepsTheStableRevisionsPermissionsDuringARollout":    "rollout helm",
	"TestChartRollbackDuringARolloutLeavesNoFinalizer":             "rollout helm",
	"TestMovingActionsMakesNothingAgain":                           "libraries groups",
	"TestTenantsUseTheirOwnLibrariesAndPublicOnes":                 "libraries tenants",
	"TestOnceAndSharedInMemory":                                    "groups once",
	"TestARestoredSharedChildGoesToAnyOfItsParents":                "shared restore",
	"TestASharedChildStaysWhileAnyParentIsUnknown":                 "shared failover",
	"TestOnceNeverCreatesTwiceAcrossACrash":                        "once failover",
	"TestExistingFalseKeepsItsObjectsWithoutTheLedger":             "existing restore",
}

func TestEachPairOfFeaturesHasATest(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	files, _ := filepath.Glob("*_test.go") // The pattern is valid.
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		source.Write(text)
	}
	features, covered := strings.Fields(pairedFeatures), map[[2]string]bool{}
	for test, used := range testsOfPairs {
		if !strings.Contains(source.String(), "\nfunc "+test+"(") {
			t.Errorf("%s does not exist", test)
		}
		for a := range strings.FieldsSeq(used) {
			if !slices.Contains(features, a) {
				t.Errorf("%s names the unknown feature %s", test, a)
			}
			for b := range strings.FieldsSeq(used) {
				covered[[2]string{a, b}] = true
			}
		}
	}
	for i, a := range features {
		for _, b := range features[:i] {
			if !covered[[2]string{a, b}] {
				t.Errorf("no test uses %s with %s", a, b)
			}
		}
	}
}
