// Creating, editing and deleting any kind.
import {callAny} from "../api/client";
import {
  type Field,
  fieldAt,
  fieldsOf,
  type Message,
  methods,
  methodTaking,
  partsOf,
  type Resource,
  resourceField,
} from "../api/schema";
import {canEdit, isAdministrator} from "../api/session";
import {FormDialog} from "../forms/Form";
import {go, linkTo, route} from "../lib/router";
import type {Action} from "../ui/basics";
import {closeDialog, openDialog, toast} from "../ui/overlays";
import {resourceLink} from "./values";
import {methodAction} from "./verbs";
import type {View} from "./view";

// A longer form folds the rest away.
const MOST_FIELDS_IN_VIEW = 7;

export const metadataFields = (...names: string[]) =>
  fieldsOf("Metadata").filter(({name}) => names.includes(name));
const DESCRIPTIVE = metadataFields("display_name", "labels", "annotations");
const isMetadata = (name: string) => DESCRIPTIVE.some((field) => field.name === name);

export const mayCreate = ({kind}: View, project: string) =>
  kind.global ? isAdministrator() : canEdit(project);
export const mayChange = (view: View, resource: Resource) =>
  view.mayChange?.(resource) ?? mayCreate(view, resource.metadata.project);

const specFields = ({kind, notInForms = []}: View) =>
  fieldsOf(fieldAt(kind.message, "spec")?.of).filter(({name}) => !notInForms.includes(name));

function withoutImmutable(fields: Field[]): Field[] {
  return fields
    .filter((field) => !field.immutable)
    .map((field) => {
      if (field.secret) return {...field, help: `${field.help} Leave it blank to keep it.`};
      return field.type === "message" && !field.shape
        ? {...field, parts: withoutImmutable(partsOf(field))}
        : field;
    });
}

function layOut(first: Field[], spec: Field[]) {
  return {
    fields: [...first, ...spec.slice(0, MOST_FIELDS_IN_VIEW)],
    moreFields: [...spec.slice(MOST_FIELDS_IN_VIEW), ...DESCRIPTIVE],
  };
}

/** A form has the fields of the metadata and of the spec side by side. */
function asResource(values: Message, identity: Message) {
  const entries = Object.entries(values);
  return {
    metadata: {...Object.fromEntries(entries.filter(([name]) => isMetadata(name))), ...identity},
    spec: Object.fromEntries(entries.filter(([name]) => !isMetadata(name))),
  };
}

// Under a name of its own, as a spec may have a field "name" too.
const NAME: Field = {...metadataFields("name")[0]!, name: "Name"};

export function createActions(view: View, project: string): Action[] {
  const {kind, noun} = view;
  const method = methods[`Create${kind.message}`];
  if (!method) return [];
  const label = `Create ${noun}`;
  const field = resourceField(kind, method.input);
  if (!field) return [{...methodAction({method, label, given: {project}}), icon: "plus"}];

  async function create({Name: name = "", ...values}: Message) {
    const created = await callAny(method!, {
      [field!]: asResource(values, {name, project: kind.global ? "" : project}),
    });
    closeDialog();
    go(resourceLink(kind.name, project, (created as Resource).metadata.name));
  }
  const form = (
    <FormDialog
      title={label}
      text={method.help}
      project={project}
      {...layOut([NAME], specFields(view))}
      verb="Create"
      onSubmit={create}
    />
  );
  return [{label, icon: "plus", run: () => openDialog(form)}];
}

// In JSON a field mask is in camel case.
export const maskOf = (paths: string[]) =>
  paths.join().replace(/_(.)/g, (_, next: string) => next.toUpperCase());

export function editActions(view: View, {metadata, spec}: Resource): Action[] {
  const {kind} = view;
  const method = methods[`Update${kind.message}`];
  if (!method) return [];
  const {project, name, version} = metadata;

  async function save(values: Message, changed: string[]) {
    // With the version, what somebody else has changed meanwhile is not overwritten.
    const resource = asResource(values, {project, name, version});
    const update_mask = maskOf(changed.map((path) => `${isMetadata(path) ? "metadata" : "spec"}.${path}`));
    if (update_mask) await callAny(method!, {[resourceField(kind, method!.input)!]: resource, update_mask});
    closeDialog();
  }
  const initial = {
    ...spec,
    ...Object.fromEntries(Object.entries(metadata).filter(([key]) => isMetadata(key))),
  };
  const spread = layOut([], withoutImmutable(specFields(view)));
  const layout = spread.fields.length > 0 ? spread : {fields: spread.moreFields};
  const form = (
    <FormDialog
      title={`Edit ${name}`}
      text={method.help}
      project={project}
      {...layout}
      initial={initial}
      verb="Save"
      onSubmit={save}
    />
  );
  return [{label: "Edit", run: () => openDialog(form)}];
}

export function deleteActions({kind, noun}: View, {metadata: {project, name}}: Resource): Action[] {
  const method = methodTaking(kind, "DeleteRequest");
  if (!method) return [];

  async function remove(values: Message) {
    await callAny(method!, {...values, project, name});
    closeDialog();
    toast(`Deleting ${noun} ${name}`);
    if (route.value.section === kind.plural) go(linkTo(route.value.project, kind.plural));
  }
  const fields = fieldsOf(method.input).filter(
    (field) => field.name === "force" && /\bforce/.test(method.help),
  );
  const form = (
    <FormDialog
      title={`Delete ${noun} ${name}?`}
      text={`${method.help} This cannot be undone.`}
      fields={fields}
      verb="Delete"
      danger
      onSubmit={remove}
    />
  );
  return [{label: "Delete", danger: true, run: () => openDialog(form)}];
}
