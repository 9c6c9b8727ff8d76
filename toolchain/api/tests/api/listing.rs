//! A crate's public interface as lines of text, each of which some program may rely on.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::Value;

pub type Listing = BTreeSet<String>;

/// The lines for the crate that rustdoc has described in the file `json`.
pub fn of(json: &Path) -> Listing {
    // A blanket impl follows from the other lines.
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build().unwrap();
    let document: Value = serde_json::from_slice(&fs::read(json).unwrap()).unwrap();
    let closed = api.items().filter_map(|item| Some(format!("{item} {}", members(&document["index"], item.id().0)?)));
    api.items().map(ToString::to_string).chain(closed).collect()
}

/// What a program must name in full to match an enum, make a struct or implement a trait. One more would break it.
fn members(index: &Value, id: u32) -> Option<String> {
    let item = &index[id.to_string()];
    let inner = &item["inner"];
    let listed = |ids: &Value| Some(ids.as_array()?.iter().map(|id| &index[id.to_string()]).collect::<Vec<_>>());
    let (verb, members) = if item["attrs"].as_array()?.contains(&"non_exhaustive".into()) {
        return None;
    } else if let Some(items) = listed(&inner["trait"]["items"]) {
        ("requires only", items.into_iter().filter(|item| is_required(&item["inner"])).collect())
    } else {
        let mut shapes =
            [&inner["enum"], &inner["struct"]["kind"]["plain"], &inner["variant"]["kind"]["struct"]].into_iter();
        let whole =
            shapes.find(|shape| shape["has_stripped_variants"] == false || shape["has_stripped_fields"] == false)?;
        ("has only", listed(&whole["variants"]).or_else(|| listed(&whole["fields"]))?)
    };
    let names: BTreeSet<_> = members.iter().filter_map(|member| member["name"].as_str()).collect();
    Some(format!("{verb} [{}]", Vec::from_iter(names).join(", ")))
}

fn is_required(item: &Value) -> bool {
    let lacks = |kind: &str, default: &str| item.get(kind).is_some_and(|item| item[default].is_null());
    item["function"]["has_body"] == false || lacks("assoc_type", "type") || lacks("assoc_const", "value")
}
