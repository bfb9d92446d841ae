package define

import (
	"windvane.dev/windvane/rules/yamlnode"
)

// Spec is the define section of a rule.
type Spec struct {
	yamlnode.Origin
	Fields       *yamlnode.Node `json:"fields" is:"object"`
	StatusFields *yamlnode.Node `json:"statusFields" is:"object"`
	Spec         *schemaSpec    `json:"spec"`
	Status       *schemaSpec    `json:"status"`
	Versions     *yamlnode.Node `json:"versions" is:"array" items:"string"`
	Scale        *scaleSpec     `json:"scale"`
	Scope        *yamlnode.Node `json:"scope" is:"string" enum:"Namespaced,Cluster"`
	Plural       *yamlnode.Node `json:"plural" is:"string"`
	ShortNames   *yamlnode.Node `json:"shortNames" is:"array" items:"string"`
	Categories   *yamlnode.Node `json:"categories" is:"array" items:"string"`
	Columns      []*columnSpec  `json:"columns"`

	// Sets finds the sets of fields of the rule's libraries. It is nil if the rule uses none.
	Sets FieldSets
}

// Docs implements yamlnode.Documented.
func (*Spec) Docs() map[string]string {
	return map[string]string{
		"fields": "The fields of spec. Each is a type with markers, as in `integer | default=1 minimum=0`, or a map of " +
			"further fields. $include takes a library's fields. Default: any fields.",
		"statusFields": "The fields of status, without conditions, written like fields. Default: any fields.",
		"spec":         "The OpenAPI v3 schema of spec, in place of fields.",
		"status":       "The OpenAPI v3 schema of status, in place of statusFields.",
		"versions":     "Versions that are served beside the watched one, with the same schema.",
		"scale":        "The scale subresource, for kubectl scale and autoscalers.",
		"scope":        "Default: Namespaced.",
		"plural":       "The name of the resource. Default: the kind in lower case, made plural.",
		"shortNames":   "Short names for kubectl.",
		"categories":   "Groups of resources for kubectl get, such as all.",
		"columns":      "Columns for kubectl get, shown before Ready, Reason and Age.",
	}
}

type scaleSpec struct {
	yamlnode.Origin
	Replicas *yamlnode.Node `json:"replicas" is:"string" required:"true"`
	Status   *yamlnode.Node `json:"status" is:"string" required:"true"`
	Selector *yamlnode.Node `json:"selector" is:"string"`
}

// Docs implements yamlnode.Documented.
func (*scaleSpec) Docs() map[string]string {
	return map[string]string{
		"replicas": "The field that holds the desired count, as in spec.replicas.",
		"status":   "The field that holds the observed count, as in status.replicas.",
		"selector": "The field that holds the Pods' label selector as text. A HorizontalPodAutoscaler needs it.",
	}
}

// validationSpec is an item of $validations, which is a CEL rule as x-kubernetes-validations has it.
type validationSpec struct {
	yamlnode.Origin
	Rule              *yamlnode.Node `json:"rule" is:"string" required:"true"`
	Message           *yamlnode.Node `json:"message" is:"string"`
	MessageExpression *yamlnode.Node `json:"messageExpression" is:"string"`
	FieldPath         *yamlnode.Node `json:"fieldPath" is:"string"`
	OptionalOldSelf   *yamlnode.Node `json:"optionalOldSelf" is:"boolean"`
}

// schemaSpec holds the keywords of OpenAPI v3 that a CustomResourceDefinition may use.
type schemaSpec struct {
	yamlnode.Origin
	Type                 *yamlnode.Node         `json:"type" is:"string" enum:"object,array,string,integer,number,boolean"`
	Properties           map[string]*schemaSpec `json:"properties"`
	AdditionalProperties *yamlnode.Node         `json:"additionalProperties" is:"object,boolean"`
	Items                *schemaSpec            `json:"items"`
	Required             *yamlnode.Node         `json:"required" is:"array" items:"string"`
	Default              *yamlnode.Node         `json:"default" is:"any" blank:"true"`
	Example              *yamlnode.Node         `json:"example" is:"any" blank:"true"`
	Enum                 *yamlnode.Node         `json:"enum" is:"array"`
	Nullable             *yamlnode.Node         `json:"nullable" is:"boolean"`
	Title                *yamlnode.Node         `json:"title" is:"string" blank:"true"`
	Description          *yamlnode.Node         `json:"description" is:"string" blank:"true"`
	ExternalDocs         *yamlnode.Node         `json:"externalDocs" is:"object"`
	Format               *yamlnode.Node         `json:"format" is:"string"`
	Pattern              *yamlnode.Node         `json:"pattern" is:"string"`
	Minimum              *yamlnode.Node         `json:"minimum" is:"number"`
	Maximum              *yamlnode.Node         `json:"maximum" is:"number"`
	ExclusiveMinimum     *yamlnode.Node         `json:"exclusiveMinimum" is:"boolean"`
	ExclusiveMaximum     *yamlnode.Node         `json:"exclusiveMaximum" is:"boolean"`
	MultipleOf           *yamlnode.Node         `json:"multipleOf" is:"number"`
	MinLength            *yamlnode.Node         `json:"minLength" is:"integer"`
	MaxLength            *yamlnode.Node         `json:"maxLength" is:"integer"`
	MinItems             *yamlnode.Node         `json:"minItems" is:"integer"`
	MaxItems             *yamlnode.Node         `json:"maxItems" is:"integer"`
	UniqueItems          *yamlnode.Node         `json:"uniqueItems" is:"boolean"`
	MinProperties        *yamlnode.Node         `json:"minProperties" is:"integer"`
	MaxProperties        *yamlnode.Node         `json:"maxProperties" is:"integer"`
	AllOf                *yamlnode.Node         `json:"allOf" is:"array" items:"object"`
	AnyOf                *yamlnode.Node         `json:"anyOf" is:"array" items:"object"`
	OneOf                *yamlnode.Node         `json:"oneOf" is:"array" items:"object"`
	Not                  *yamlnode.Node         `json:"not" is:"object"`
	PreserveUnknown      *yamlnode.Node         `json:"x-kubernetes-preserve-unknown-fields" is:"boolean"`
	IntOrString          *yamlnode.Node         `json:"x-kubernetes-int-or-string" is:"boolean"`
	EmbeddedResource     *yamlnode.Node         `json:"x-kubernetes-embedded-resource" is:"boolean"`
	ListType             *yamlnode.Node         `json:"x-kubernetes-list-type" is:"string" enum:"atomic,set,map"`
	ListMapKeys          *yamlnode.Node         `json:"x-kubernetes-list-map-keys" is:"array" items:"string"`
	MapType              *yamlnode.Node         `json:"x-kubernetes-map-type" is:"string" enum:"granular,atomic"`
	Validations          *yamlnode.Node         `json:"x-kubernetes-validations" is:"array" items:"object"`
}

type columnSpec struct {
	yamlnode.Origin
	Name        *yamlnode.Node `json:"name" is:"string" required:"true"`
	JSONPath    *yamlnode.Node `json:"jsonPath" is:"string" required:"true"`
	Type        *yamlnode.Node `json:"type" is:"string" enum:"string,integer,number,boolean,date"`
	Format      *yamlnode.Node `json:"format" is:"string"`
	Description *yamlnode.Node `json:"description" is:"string"`
	Priority    *yamlnode.Node `json:"priority" is:"integer"`
}

// Docs implements yamlnode.Documented.
func (*columnSpec) Docs() map[string]string {
	return map[string]string{
		"name":        "The heading.",
		"jsonPath":    "The field to show, as in .spec.replicas.",
		"type":        "Default: the field's type in the schema, or string.",
		"format":      "An OpenAPI format.",
		"description": "What the column shows.",
		"priority":    "Above 0, the column shows only with -o wide.",
	}
}
