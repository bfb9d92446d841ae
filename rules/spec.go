package rules

// The structs of this file, and those of the verbs, are the rule format. They
// drive both the strict decoder and the JSON Schema, through these tags:
//
//	json      the key
//	doc       what editors show
//	is        the JSON types that the value may have; by default those of the Go type
//	items     the same for the items of a list, or the values of a map
//	enum      the only values allowed
//	required  the key must be there
//	blank     the empty string is a value
//
// A field is nil if its key is missing or its value is refused.

// origin remembers the YAML that a struct was decoded from.
type origin struct {
	yaml *node
	// strays says that it has an unknown key, which may be the misspelling of one that seems to be missing.
	strays bool
}

func (o *origin) setOrigin(to origin) { *o = to }

type documentSpec struct {
	origin
	APIVersion *node         `json:"apiVersion" is:"string" enum:"windvane.dev/v1alpha1" required:"true" doc:"The version of the rule format."`
	Kind       *node         `json:"kind" is:"string" enum:"Rule" required:"true" doc:"The kind of this document."`
	Metadata   *metadataSpec `json:"metadata" required:"true" doc:"The rule's name."`
	Spec       *ruleSpec     `json:"spec" required:"true" doc:"What the rule watches and does."`
}

type metadataSpec struct {
	origin
	Name        *node `json:"name" is:"string" required:"true" doc:"A DNS label, unique in one instance."`
	Labels      *node `json:"labels" is:"object" items:"string" blank:"true" doc:"For your own use."`
	Annotations *node `json:"annotations" is:"object" items:"string" blank:"true" doc:"windvane.dev/approve names a revision that may pass --max-deletes. Others are for your own use."`
}

type ruleSpec struct {
	origin
	Watch          []*sourceSpec          `json:"watch" is:"object,array" required:"true" doc:"The objects that the rule is about: one source, or a list of them."`
	Match          *node                  `json:"match" is:"string,boolean" doc:"Expression. An object matches while this is true. One that stops matching is finalized and loses its children."`
	Related        map[string]*lookupSpec `json:"related" doc:"Named look-ups of other objects, read as related.NAME. A change to what was looked up starts a pass."`
	Vars           *node                  `json:"vars" is:"object" items:"any" blank:"true" doc:"Named templates, read as vars.NAME."`
	Actions        []*actionSpec          `json:"actions" doc:"What to make true, in order."`
	Status         *node                  `json:"status" is:"object,string" doc:"Template of the status fields to write at the end of every pass."`
	Conditions     []*conditionSpec       `json:"conditions" doc:"Status conditions to write at the end of every pass."`
	Finalizer      *finalizerSpec         `json:"finalizer" doc:"Clean-up that must happen before the object goes, or when it stops matching."`
	Hooks          *hooksSpec             `json:"hooks" doc:"Actions for single events."`
	Every          *node                  `json:"every" is:"string,number" doc:"A generic event for each matching object after each such duration, as in 10m or 1d."`
	Schedule       *node                  `json:"schedule" is:"string" doc:"A generic event for each matching object, by a cron expression."`
	TimeZone       *node                  `json:"timeZone" is:"string" doc:"The IANA time zone of schedule. Default: UTC."`
	Define         *defineSpec            `json:"define" doc:"Creates and updates the CustomResourceDefinition of the watched kind."`
	ServiceAccount *node                  `json:"serviceAccount" is:"string" doc:"namespace/name of the account as which the rule reads and acts."`
	Flow           *flowSpec              `json:"flow" doc:"The rule's share of the workers, and its rate limit."`
	Pausable       *node                  `json:"pausable" is:"boolean" doc:"Leave alone an object that is annotated windvane.dev/paused: \"true\". Default: false, but true under define."`
	Suspend        *node                  `json:"suspend" is:"boolean" doc:"Do nothing, except finish the finalizers of deleted objects."`
	Formerly       *node                  `json:"formerly" is:"string" doc:"The rule's previous name. Its children, receipts and finalizers carry over."`
}

type sourceSpec struct {
	origin
	APIVersion        *node         `json:"apiVersion" is:"string" required:"true" doc:"The group and version of the kind, as in apps/v1."`
	Kind              *node         `json:"kind" is:"string" required:"true" doc:"Any served kind. The rule waits for one that is not served yet."`
	Name              *node         `json:"name" is:"string" doc:"Only objects of this name."`
	Names             *node         `json:"names" is:"array" items:"string" doc:"Only objects of these names."`
	Namespace         *node         `json:"namespace" is:"string,array" items:"string" doc:"One namespace, or a list. Default: all."`
	NamespaceSelector *node         `json:"namespaceSelector" is:"string,object" doc:"Only objects in namespaces with these labels."`
	Selector          *node         `json:"selector" is:"string,object" doc:"Only objects with these labels: app=x,tier in (a,b), a plain map, or matchLabels and matchExpressions."`
	Fields            *node         `json:"fields" is:"object" items:"string,number,boolean" blank:"true" doc:"Only objects with these values at these paths, as in spec.nodeName: n1."`
	Triggers          *triggersSpec `json:"triggers" doc:"Which events start a pass or a hook. A missing key means true."`
}

type triggersSpec struct {
	origin
	Added    *node `json:"added" is:"string,boolean" doc:"Expression over object, on first sight of it, also at start-up."`
	Modified *node `json:"modified" is:"string,boolean" doc:"Expression over object and old, on a change."`
	Deleted  *node `json:"deleted" is:"string,boolean" doc:"Expression over object, when it is gone."`
	Generic  *node `json:"generic" is:"string,boolean" doc:"Expression over object, on every, schedule or a new windvane.dev/requested-at annotation."`
}

type lookupSpec struct {
	origin
	APIVersion        *node         `json:"apiVersion" is:"string" required:"true" doc:"The group and version of the kind, as in apps/v1. Not a template."`
	Kind              *node         `json:"kind" is:"string" required:"true" doc:"The kind to look up. Not a template."`
	Name              *node         `json:"name" is:"string" doc:"Template. Finds one object, not a list."`
	Names             *node         `json:"names" is:"string,array" items:"string" doc:"Template. Finds the objects of these names."`
	Namespace         *node         `json:"namespace" is:"string,array" items:"string" doc:"Template of one namespace or a list. A literal \"*\" is all. Default: the object's own."`
	NamespaceSelector *node         `json:"namespaceSelector" is:"string,object" doc:"Template. Only objects in namespaces with these labels."`
	Selector          *node         `json:"selector" is:"string,object" doc:"Template. Only objects with these labels."`
	Fields            *node         `json:"fields" is:"object" items:"string,number,boolean" blank:"true" doc:"Only objects that hold the value of each template at its path."`
	OwnedBy           *node         `json:"ownedBy" is:"string" doc:"Expression. Only objects that this object, or one of this list, owns."`
	OwnerOf           *node         `json:"ownerOf" is:"string" doc:"Expression. Finds one object: the controller owner of this one."`
	Where             *node         `json:"where" is:"string,boolean" doc:"Expression over item: a last filter."`
	Optional          *node         `json:"optional" is:"boolean" doc:"A missing single object is nil. Otherwise the pass waits for it."`
	Cluster           *node         `json:"cluster" is:"string" doc:"Template of the name of a Secret, in the engine's namespace, that holds a kubeconfig."`
	Triggers          *triggersSpec `json:"triggers" doc:"Which events of the objects found start a pass. object and old are the related object."`
}

// actionSpec holds the keys that are no one verb's. The table in verb.go adds the others.
type actionSpec struct {
	origin
	Name    *node `json:"name" is:"string" doc:"An identifier, unique in the rule."`
	When    *node `json:"when" is:"string,boolean" doc:"Expression, judged for each item. While it is false the action is skipped, and its child reclaimed."`
	ForEach *node `json:"forEach" is:"string,array" doc:"Expression or list. The action runs for each item; over a map, with item.key and item.value."`
	Cluster *node `json:"cluster" is:"string" doc:"Template of the name of a Secret, in the engine's namespace, that holds a kubeconfig."`
}

type conditionSpec struct {
	origin
	Type    *node `json:"type" is:"string" required:"true" doc:"The condition's name, as in Ready. Not a template."`
	Status  *node `json:"status" is:"string,boolean" required:"true" doc:"Template of a boolean, or of True, False or Unknown."`
	Reason  *node `json:"reason" is:"string" doc:"Template of one word in UpperCamelCase."`
	Message *node `json:"message" is:"string" blank:"true" doc:"Template of the text."`
}

type finalizerSpec struct {
	origin
	Name    *node         `json:"name" is:"string" doc:"The finalizer's name, as in example.com/clean-up. The default includes the instance and the rule."`
	Actions []*actionSpec `json:"actions" doc:"What to do, in order, before the children are reclaimed."`
	Timeout *node         `json:"timeout" is:"string,number" doc:"After this long the finalizer comes off anyway. Default: never, or 5m in a namespace that is being deleted."`
}

type hooksSpec struct {
	origin
	Added    []*actionSpec `json:"added" doc:"When an object is created. Not for those that were there when the rule started."`
	Modified []*actionSpec `json:"modified" doc:"On every change that the trigger admits. Has old."`
	Deleted  []*actionSpec `json:"deleted" doc:"When an object is gone. object is its last known state."`
	Generic  []*actionSpec `json:"generic" doc:"On every, schedule or a new windvane.dev/requested-at annotation."`
	Errored  []*actionSpec `json:"errored" doc:"When a pass, a hook or the watch fails, once for each distinct error. Has error."`
}

type defineSpec struct {
	origin
	Spec       *schemaSpec   `json:"spec" doc:"The OpenAPI v3 schema of spec. Default: any fields."`
	Status     *schemaSpec   `json:"status" doc:"The OpenAPI v3 schema of status, without conditions. Default: any fields."`
	Scope      *node         `json:"scope" is:"string" enum:"Namespaced,Cluster" doc:"Default: Namespaced."`
	Plural     *node         `json:"plural" is:"string" doc:"The name of the resource. Default: the kind in lower case, made plural."`
	ShortNames *node         `json:"shortNames" is:"array" items:"string" doc:"Short names for kubectl."`
	Columns    []*columnSpec `json:"columns" doc:"Columns for kubectl get, shown before Ready and Age."`
}

// schemaSpec holds the keywords of OpenAPI v3 that a CustomResourceDefinition may use.
type schemaSpec struct {
	origin
	Type                 *node                  `json:"type" is:"string" enum:"object,array,string,integer,number,boolean"`
	Properties           map[string]*schemaSpec `json:"properties"`
	AdditionalProperties *node                  `json:"additionalProperties" is:"object,boolean"`
	Items                *schemaSpec            `json:"items"`
	Required             *node                  `json:"required" is:"array" items:"string"`
	Default              *node                  `json:"default" is:"any" blank:"true"`
	Example              *node                  `json:"example" is:"any" blank:"true"`
	Enum                 *node                  `json:"enum" is:"array"`
	Nullable             *node                  `json:"nullable" is:"boolean"`
	Title                *node                  `json:"title" is:"string" blank:"true"`
	Description          *node                  `json:"description" is:"string" blank:"true"`
	ExternalDocs         *node                  `json:"externalDocs" is:"object"`
	Format               *node                  `json:"format" is:"string"`
	Pattern              *node                  `json:"pattern" is:"string"`
	Minimum              *node                  `json:"minimum" is:"number"`
	Maximum              *node                  `json:"maximum" is:"number"`
	ExclusiveMinimum     *node                  `json:"exclusiveMinimum" is:"boolean"`
	ExclusiveMaximum     *node                  `json:"exclusiveMaximum" is:"boolean"`
	MultipleOf           *node                  `json:"multipleOf" is:"number"`
	MinLength            *node                  `json:"minLength" is:"integer"`
	MaxLength            *node                  `json:"maxLength" is:"integer"`
	MinItems             *node                  `json:"minItems" is:"integer"`
	MaxItems             *node                  `json:"maxItems" is:"integer"`
	UniqueItems          *node                  `json:"uniqueItems" is:"boolean"`
	MinProperties        *node                  `json:"minProperties" is:"integer"`
	MaxProperties        *node                  `json:"maxProperties" is:"integer"`
	AllOf                *node                  `json:"allOf" is:"array" items:"object"`
	AnyOf                *node                  `json:"anyOf" is:"array" items:"object"`
	OneOf                *node                  `json:"oneOf" is:"array" items:"object"`
	Not                  *node                  `json:"not" is:"object"`
	PreserveUnknown      *node                  `json:"x-kubernetes-preserve-unknown-fields" is:"boolean"`
	IntOrString          *node                  `json:"x-kubernetes-int-or-string" is:"boolean"`
	EmbeddedResource     *node                  `json:"x-kubernetes-embedded-resource" is:"boolean"`
	ListType             *node                  `json:"x-kubernetes-list-type" is:"string" enum:"atomic,set,map"`
	ListMapKeys          *node                  `json:"x-kubernetes-list-map-keys" is:"array" items:"string"`
	MapType              *node                  `json:"x-kubernetes-map-type" is:"string" enum:"granular,atomic"`
	Validations          *node                  `json:"x-kubernetes-validations" is:"array" items:"object"`
}

type columnSpec struct {
	origin
	Name        *node `json:"name" is:"string" required:"true" doc:"The heading."`
	JSONPath    *node `json:"jsonPath" is:"string" required:"true" doc:"The field to show, as in .spec.replicas."`
	Type        *node `json:"type" is:"string" enum:"string,integer,number,boolean,date" doc:"Default: the field's type in the schema, or string."`
	Format      *node `json:"format" is:"string" doc:"An OpenAPI format."`
	Description *node `json:"description" is:"string" doc:"What the column shows."`
	Priority    *node `json:"priority" is:"integer" doc:"Above 0, the column shows only with -o wide."`
}

type flowSpec struct {
	origin
	Shares *node `json:"shares" is:"integer" doc:"The rule's weight when rules compete for workers. Default: 30."`
	Rate   *node `json:"rate" is:"string" doc:"How many passes may write in a time, as in 10/m or 3/30s. Default: unlimited."`
}
