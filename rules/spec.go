package rules

// The structs of this file are the rule format. They drive both the strict
// decoder and the JSON Schema, through these tags:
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
}

func (o *origin) setOrigin(n *node) { o.yaml = n }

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

type actionSpec struct {
	origin
	Name    *node `json:"name" is:"string" doc:"An identifier, unique in the rule. Required for apply, create, patch and http."`
	When    *node `json:"when" is:"string,boolean" doc:"Expression, judged for each item. While it is false the action is skipped, and its child reclaimed."`
	ForEach *node `json:"forEach" is:"string,array" doc:"Expression or list. The action runs for each item; over a map, with item.key and item.value."`
	Cluster *node `json:"cluster" is:"string" doc:"Template of the name of a Secret, in the engine's namespace, that holds a kubeconfig."`

	Apply        *node      `json:"apply" is:"object,string" doc:"Manifest of a child to keep as written."`
	Create       *node      `json:"create" is:"object,string" doc:"Manifest of a child that is made whenever it is absent, and never updated."`
	Patch        *node      `json:"patch" is:"object,string" doc:"Fields to set on target."`
	JSONPatch    *node      `json:"jsonPatch" is:"array,string" items:"object,string" doc:"RFC 6902 operations on target, made repeatable."`
	Delete       *node      `json:"delete" is:"string" doc:"Expression. The object or list to delete."`
	Wait         *node      `json:"wait" is:"string,boolean" doc:"Expression. Ends the pass as Waiting until it is true."`
	Fail         *node      `json:"fail" is:"string" doc:"Template of a message. Ends the pass as Failed, with no retry until its inputs change."`
	HTTP         *httpSpec  `json:"http" doc:"An HTTP request."`
	Event        *eventSpec `json:"event" doc:"A Kubernetes Event on the object."`
	Log          *node      `json:"log" is:"string" doc:"Template of a line for the engine's log."`
	Adopt        *node      `json:"adopt" is:"boolean" doc:"Take over an existing object that has no controller owner and is no rule's child."`
	Reclaim      *node      `json:"reclaim" is:"string" doc:"Template of what becomes of a child that is no longer rendered: delete, withParent or keep."`
	Update       *node      `json:"update" is:"string,boolean" doc:"Expression. While it is false, an existing child is kept but not written."`
	Key          *node      `json:"key" is:"any" doc:"Template. The child is deleted and made again when it changes."`
	Recreate     *node      `json:"recreate" is:"boolean" doc:"Delete the child and make it again when the server refuses a change as immutable."`
	Kinds        *node      `json:"kinds" is:"string,array" items:"object" doc:"The kinds that a computed manifest may have: a list of {apiVersion, kind}, or any."`
	AnyNamespace *node      `json:"anyNamespace" is:"boolean" doc:"Let a computed manifest choose its namespace, or be cluster-scoped."`
	Target       *node      `json:"target" is:"string" doc:"Expression. The object or list to patch. Default: object."`
	Subresource  *node      `json:"subresource" is:"string" enum:"status,scale" doc:"Patch this subresource of target."`
	Revert       *node      `json:"revert" is:"boolean" doc:"Put back what the patch overwrote, once it no longer applies."`
	Evict        *node      `json:"evict" is:"boolean" doc:"Evict Pods, which honours disruption budgets."`
	Message      *node      `json:"message" is:"string" doc:"Template of what the pass waits for."`
}

type kindSpec struct {
	origin
	APIVersion *node `json:"apiVersion" is:"string" required:"true"`
	Kind       *node `json:"kind" is:"string" required:"true"`
}

type operationSpec struct {
	origin
	Op    *node `json:"op" is:"string" required:"true"`
	Path  *node `json:"path" is:"string" required:"true"`
	From  *node `json:"from" is:"string"`
	Value *node `json:"value" is:"any" blank:"true"`
}

type httpSpec struct {
	origin
	Method       *node `json:"method" is:"string" doc:"GET, HEAD, POST, PUT, PATCH or DELETE. Default: GET, or POST when there is a body."`
	URL          *node `json:"url" is:"string" required:"true" doc:"Template. Values inside a longer URL are percent-encoded."`
	Headers      *node `json:"headers" is:"object,string" items:"string,number,boolean" blank:"true" doc:"Template of a map of request headers."`
	JSON         *node `json:"json" is:"any" doc:"Template of a value to send as JSON."`
	Body         *node `json:"body" is:"string" blank:"true" doc:"Template of a text to send as it is."`
	Timeout      *node `json:"timeout" is:"string,number" doc:"How long one attempt may take. Default: 10s."`
	Expect       *node `json:"expect" is:"integer,array" items:"integer" doc:"The status codes that count as success. Default: any 2xx."`
	Save         *node `json:"save" is:"string" doc:"Expression over response. Its value is actions.NAME from then on. Readers of the object can see it."`
	Key          *node `json:"key" is:"any" doc:"Template. The request is sent again when this changes, and not when its URL or body does."`
	AllowedHosts *node `json:"allowedHosts" is:"array" items:"string" doc:"The hosts that a computed URL may name: name, name:port or *.suffix."`
	CA           *node `json:"ca" is:"string" doc:"Template of the PEM certificates to trust in place of the system's."`
}

type eventSpec struct {
	origin
	Type    *node `json:"type" is:"string" doc:"Template of Normal or Warning. Default: Normal."`
	Reason  *node `json:"reason" is:"string" required:"true" doc:"Template of one word in UpperCamelCase."`
	Message *node `json:"message" is:"string" required:"true" doc:"Template of the text."`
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
