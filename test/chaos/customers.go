package chaos

import "fmt"

const customerCount = 10

// plan is a ConfigMap that all parents of a rule read. With a typo, it asks for none of their quotas or budgets.
type plan struct {
	api  *client
	dice dice
	ref  string
	typo bool
}

func newPlan(api *client, d dice, namespace string) *plan {
	p := &plan{api: api, dice: d, ref: "ConfigMap/" + namespace + "/settings-plan"}
	p.mend()
	return p
}

func (p *plan) mend() {
	p.typo = false
	p.api.put(p.ref, "data: {quota: enforced}")
}

func (p *plan) toggleTypo() {
	data := pick(p.dice, "qouta: enforced", "quota: enfroced")
	if p.typo {
		p.mend()
		return
	}
	p.typo = true
	p.api.put(p.ref, "data: {"+data+"}")
}

// customers holds the inputs of the rule of that name.
type customers struct{ plan *plan }

func newCustomers(api *client, d dice) *customers {
	for _, name := range customerNames() {
		api.put("Gadget/home/"+name, `{metadata: {labels: {customer: "true"}}, spec: {value: fixed}}`)
	}
	return &customers{plan: newPlan(api, d, "home")}
}

func customerNames() (names []string) {
	for i := range customerCount {
		names = append(names, fmt.Sprint("customer-", i))
	}
	return names
}
