package define

import (
	"windvane.dev/windvane/rules/yamlnode"
)

// Spec is the define section of a rule.
type Spec struct {
	yamlnode.Origin
	Spec       *schemaSpec    `json:"spec"`
	Status     *schemaSpec    `json:"status"`
	Scope      *yamlnode.Node `json:"scope" is:"string" enum:"Namespaced,Cluster"`
	Plural     *yamlnode.Node `json:"plural" is:"string"`
	ShortNames *yamlnode.Node `json:"shortNames" is:"array" items:"string"`
	Columns    []*columnSpec  `json:"columns"`
}

// Docs implements yamlnode.Documented.
func (*Spec) Docs() map[string]string {
	return map[string]string{
		"spec":       "The OpenAPI v3 schema of spec. Default: any fields.",
		"status":     "The OpenAPI v3 schema of status, without conditions. Default: any fields.",
		"scope":      "Default: Namespaced.",
		"plural":     "The name of the resource. Default: the kind in lower case, made plural.",
		"shortNames": "Short names for kubectl.",
		"columns":    "Columns for kubectl get, shown before Ready and Age.",
	}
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
