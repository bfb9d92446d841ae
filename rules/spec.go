package rules

import (
	"windvane.dev/windvane/rules/define"
	"windvane.dev/windvane/rules/yamlnode"
)

// The structs in this file and in the verb files define the rule format. Their tags, which yamlnode.Field describes,
// drive both the strict decoder and the JSON Schema. Their Docs methods hold the descriptions that editors show.

const clusterDoc = "Template of the name of a Secret, in the engine's namespace, that holds a kubeconfig; " +
	"or its namespace and name."

type documentSpec struct {
	yamlnode.Origin
	APIVersion *yamlnode.Node `json:"apiVersion" is:"string" enum:"windvane.dev/v1alpha1" required:"true"`
	Kind       *yamlnode.Node `json:"kind" is:"string" enum:"Rule" required:"true"`
	Metadata   *metadataSpec  `json:"metadata" required:"true"`
	Spec       *ruleSpec      `json:"spec" required:"true"`
}

// Docs implements yamlnode.Documented.
func (*documentSpec) Docs() map[string]string {
	return map[string]string{
		"apiVersion": "The version of the rule format.",
		"kind":       "The kind of this document.",
		"metadata":   "The rule's name.",
		"spec":       "What the rule watches and does.",
	}
}

type metadataSpec struct {
	yamlnode.Origin
	Name        *yamlnode.Node `json:"name" is:"string" required:"true"`
	Namespace   *yamlnode.Node `json:"namespace" is:"string"`
	Labels      *yamlnode.Node `json:"labels" is:"object" items:"string" blank:"true"`
	Annotations *yamlnode.Node `json:"annotations" is:"object" items:"string" blank:"true"`
}

// Docs implements yamlnode.Documented.
func (*metadataSpec) Docs() map[string]string {
	return map[string]string{
		"name":        "A DNS label, unique in one instance.",
		"namespace":   "Where the object is applied. Outside the engine's namespace, it makes a tenant rule or library.",
		"labels":      "For your own use.",
		"annotations": "windvane.dev/approve names a revision that may pass --max-deletes. Others are for your own use.",
	}
}

type ruleSpec struct {
	yamlnode.Origin
	Use            *yamlnode.Node         `json:"use" is:"array,object" items:"string"`
	Watch          []*sourceSpec          `json:"watch" is:"object,array" required:"true"`
	Match          *yamlnode.Node         `json:"match" is:"string,boolean"`
	Related        map[string]*lookupSpec `json:"related"`
	Vars           *yamlnode.Node         `json:"vars" is:"object" items:"any" blank:"true"`
	Actions        []*actionSpec          `json:"actions"`
	Status         *yamlnode.Node         `json:"status" is:"object,string"`
	Conditions     []*conditionSpec       `json:"conditions"`
	Finalizer      *finalizerSpec         `json:"finalizer"`
	Hooks          *hooksSpec             `json:"hooks"`
	Every          *yamlnode.Node         `json:"every" is:"string,number"`
	Schedule       *yamlnode.Node         `json:"schedule" is:"string"`
	TimeZone       *yamlnode.Node         `json:"timeZone" is:"string"`
	Define         *define.Spec           `json:"define"`
	ServiceAccount *yamlnode.Node         `json:"serviceAccount" is:"string"`
	Flow           *flowSpec              `json:"flow"`
	DeleteLimit    *yamlnode.Node         `json:"deleteLimit" is:"integer,string"`
	Rollout        *rolloutSpec           `json:"rollout"`
	Pausable       *yamlnode.Node         `json:"pausable" is:"boolean"`
	Suspend        *yamlnode.Node         `json:"suspend" is:"boolean"`
	Formerly       *yamlnode.Node         `json:"formerly" is:"string"`
}

// Docs implements yamlnode.Documented.
func (*ruleSpec) Docs() map[string]string {
	return map[string]string{
		"use":   useDoc,
		"watch": "The objects that the rule is about: one source, or a list of them.",
		"match": "Expression. An object matches while this is true. " +
			"One that stops matching is finalized and loses its children.",
		"related": "Named look-ups of other objects, read as related.NAME. " +
			"A change to what was looked up starts a pass.",
		"vars":       "Named templates, read as vars.NAME.",
		"actions":    "What to make true, in order.",
		"status":     "Template of the status fields to write at the end of every pass.",
		"conditions": "Status conditions to write at the end of every pass.",
		"finalizer":  "Clean-up that must happen before the object goes, or when it stops matching.",
		"hooks":      "Actions for single events.",
		"every":      "A generic event for each matching object after each such duration, as in 10m or 1d.",
		"schedule":   "A generic event for each matching object, by a cron expression.",
		"timeZone":   "The IANA time zone of schedule. Default: UTC.",
		"define":     "Creates and updates the CustomResourceDefinition of the watched kind.",
		"serviceAccount": "namespace/name of the account as which the rule reads and acts, " +
			"or the name of one in metadata.namespace.",
		"flow": "The rule's share of the workers, and its rate limit.",
		"deleteLimit": "How many deletes of one action a changed input may cause in ten minutes, or none. " +
			"Default: --max-deletes, or a fifth of the action's children if that is more.",
		"rollout": "Give a new revision to the objects in steps, and stop if they become unhealthy.",
		"pausable": "Leave alone an object that is annotated windvane.dev/paused: \"true\". Default: false, " +
			"but true under define.",
		"suspend":  "Do nothing, except finish the finalizers of deleted objects.",
		"formerly": "The rule's previous name. Its children, receipts and finalizers carry over.",
	}
}

type sourceSpec struct {
	yamlnode.Origin
	APIVersion        *yamlnode.Node `json:"apiVersion" is:"string" required:"true"`
	Kind              *yamlnode.Node `json:"kind" is:"string" required:"true"`
	Name              *yamlnode.Node `json:"name" is:"string"`
	Names             *yamlnode.Node `json:"names" is:"array" items:"string"`
	Namespace         *yamlnode.Node `json:"namespace" is:"string,array" items:"string"`
	NamespaceSelector *yamlnode.Node `json:"namespaceSelector" is:"string,object"`
	Selector          *yamlnode.Node `json:"selector" is:"string,object"`
	Fields            *yamlnode.Node `json:"fields" is:"object" items:"string,number,boolean" blank:"true"`
	Existing          *yamlnode.Node `json:"existing" is:"boolean"`
	Triggers          *triggersSpec  `json:"triggers"`
}

// Docs implements yamlnode.Documented.
func (*sourceSpec) Docs() map[string]string {
	return map[string]string{
		"apiVersion":        "The group and version of the kind, as in apps/v1.",
		"kind":              "Any served kind. The rule waits for one that is not served yet.",
		"name":              "Only objects of this name.",
		"names":             "Only objects of these names.",
		"namespace":         "One namespace, or a list. Default: all.",
		"namespaceSelector": "Only objects in namespaces with these labels.",
		"selector": "Only objects with these labels: app=x,tier in (a,b), a plain map, " +
			"or matchLabels and matchExpressions.",
		"fields":   "Only objects with these values at these paths, as in spec.nodeName: n1.",
		"existing": "If false, only objects that were made after the rule first ran. Default: true.",
		"triggers": "Which events start a pass or a hook. A missing key means true.",
	}
}

type triggersSpec struct {
	yamlnode.Origin
	Added    *yamlnode.Node `json:"added" is:"string,boolean"`
	Modified *yamlnode.Node `json:"modified" is:"string,boolean"`
	Deleted  *yamlnode.Node `json:"deleted" is:"string,boolean"`
	Generic  *yamlnode.Node `json:"generic" is:"string,boolean"`
}

// Docs implements yamlnode.Documented.
func (*triggersSpec) Docs() map[string]string {
	return map[string]string{
		"added":    "Expression over object, on first sight of it, also at start-up.",
		"modified": "Expression over object and old, on a change.",
		"deleted":  "Expression over object, when it is gone.",
		"generic":  "Expression over object, on every, schedule or a new windvane.dev/requested-at annotation.",
	}
}

type lookupSpec struct {
	yamlnode.Origin
	APIVersion        *yamlnode.Node `json:"apiVersion" is:"string" required:"true"`
	Kind              *yamlnode.Node `json:"kind" is:"string" required:"true"`
	Name              *yamlnode.Node `json:"name" is:"string"`
	Names             *yamlnode.Node `json:"names" is:"string,array" items:"string"`
	Namespace         *yamlnode.Node `json:"namespace" is:"string,array" items:"string"`
	NamespaceSelector *yamlnode.Node `json:"namespaceSelector" is:"string,object"`
	Selector          *yamlnode.Node `json:"selector" is:"string,object"`
	Fields            *yamlnode.Node `json:"fields" is:"object" items:"string,number,boolean" blank:"true"`
	OwnedBy           *yamlnode.Node `json:"ownedBy" is:"string"`
	OwnerOf           *yamlnode.Node `json:"ownerOf" is:"string"`
	Where             *yamlnode.Node `json:"where" is:"string,boolean"`
	Optional          *yamlnode.Node `json:"optional" is:"boolean"`
	Cluster           *yamlnode.Node `json:"cluster" is:"string,object" items:"string"`
	Triggers          *triggersSpec  `json:"triggers"`
}

// Docs implements yamlnode.Documented.
func (*lookupSpec) Docs() map[string]string {
	return map[string]string{
		"apiVersion":        "The group and version of the kind, as in apps/v1. Not a template.",
		"kind":              "The kind to look up. Not a template.",
		"name":              "Template. Finds one object, not a list.",
		"names":             "Template. Finds the objects of these names.",
		"namespace":         "Template of one namespace or a list. A literal \"*\" is all. Default: the object's own.",
		"namespaceSelector": "Template. Only objects in namespaces with these labels.",
		"selector":          "Template. Only objects with these labels.",
		"fields":            "Only objects that hold the value of each template at its path.",
		"ownedBy":           "Expression. Only objects that this object, or one of this list, owns.",
		"ownerOf":           "Expression. Finds one object: the controller owner of this one.",
		"where":             "Expression over item: a last filter.",
		"optional":          "A missing single object is nil. Otherwise the pass waits for it.",
		"cluster":           clusterDoc,
		"triggers":          "Which events of the objects found start a pass. object and old are the related object.",
	}
}

// actionSpec holds the keys that every action may have. ExtraFields adds those of the verbs.
type actionSpec struct {
	yamlnode.Origin
	Name    *yamlnode.Node `json:"name" is:"string"`
	When    *yamlnode.Node `json:"when" is:"string,boolean"`
	ForEach *yamlnode.Node `json:"forEach" is:"string,array"`
	Actions []*actionSpec  `json:"actions"`
	Include *yamlnode.Node `json:"include" is:"string"`
	With    *yamlnode.Node `json:"with" is:"object" items:"any" blank:"true"`
	Cluster *yamlnode.Node `json:"cluster" is:"string,object" items:"string"`
}

// Docs implements yamlnode.Documented.
func (*actionSpec) Docs() map[string]string {
	return map[string]string{
		"name":    "An identifier, unique in the rule or in its group.",
		"actions": "In place of a verb: a group of actions. Under forEach, each item goes through them alone.",
		"include": "In place of a verb: a library's group of actions, as LIBRARY.NAME.",
		"with":    "Named templates that the actions of a group read by their bare names.",
		"when":    "Expression, judged for each item. While it is false the action is skipped, and its child reclaimed.",
		"forEach": "Expression or list. The action runs for each item; over a map, with item.key and item.value.",
		"cluster": clusterDoc,
	}
}

type conditionSpec struct {
	yamlnode.Origin
	Type    *yamlnode.Node `json:"type" is:"string" required:"true"`
	Status  *yamlnode.Node `json:"status" is:"string,boolean" required:"true"`
	Reason  *yamlnode.Node `json:"reason" is:"string"`
	Message *yamlnode.Node `json:"message" is:"string" blank:"true"`
}

// Docs implements yamlnode.Documented.
func (*conditionSpec) Docs() map[string]string {
	return map[string]string{
		"type":    "The condition's name, as in Ready. Not a template.",
		"status":  "Template of a boolean, or of True, False or Unknown.",
		"reason":  "Template of one word in UpperCamelCase.",
		"message": "Template of the text.",
	}
}

type finalizerSpec struct {
	yamlnode.Origin
	Name    *yamlnode.Node `json:"name" is:"string"`
	Actions []*actionSpec  `json:"actions"`
	Timeout *yamlnode.Node `json:"timeout" is:"string,number"`
}

// Docs implements yamlnode.Documented.
func (*finalizerSpec) Docs() map[string]string {
	return map[string]string{
		"name":    "The finalizer's name, as in example.com/clean-up. The default includes the instance and the rule.",
		"actions": "What to do, in order, before the children are reclaimed.",
		"timeout": "After this long the finalizer comes off anyway. Default: never, " +
			"or 5m in a namespace that is being deleted.",
	}
}

type hooksSpec struct {
	yamlnode.Origin
	Added    []*actionSpec `json:"added"`
	Modified []*actionSpec `json:"modified"`
	Deleted  []*actionSpec `json:"deleted"`
	Generic  []*actionSpec `json:"generic"`
	Errored  []*actionSpec `json:"errored"`
}

// Docs implements yamlnode.Documented.
func (*hooksSpec) Docs() map[string]string {
	return map[string]string{
		"added":    "When an object is created. Not for those that were there when the rule started.",
		"modified": "On every change that the trigger admits. Has old.",
		"deleted":  "When an object is gone. object is its last known state.",
		"generic":  "On every, schedule or a new windvane.dev/requested-at annotation.",
		"errored":  "When a pass, a hook or the watch fails, once for each distinct error. Has error.",
	}
}

type flowSpec struct {
	yamlnode.Origin
	Shares *yamlnode.Node `json:"shares" is:"integer"`
	Rate   *yamlnode.Node `json:"rate" is:"string"`
	Serial *yamlnode.Node `json:"serial" is:"boolean"`
}

// Docs implements yamlnode.Documented.
func (*flowSpec) Docs() map[string]string {
	return map[string]string{
		"shares": "The rule's weight when rules compete for workers. Default: 30.",
		"rate":   "How many passes may write in a time, as in 10/m or 3/30s. Default: unlimited.",
		"serial": "Make one pass at a time, each of which sees the writes of the one before.",
	}
}
