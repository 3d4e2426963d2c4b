//! Whole pages.

use minijinja::{Value, context};

use crate::template::{markup, render_own};

/// A page with the shared style and script, which switch the theme and explain terms. Its policy lets it load nothing,
/// so it is the same offline, and can send no one's code anywhere.
#[derive(Debug, Clone, Default)]
pub struct Page<'a> {
    pub title: &'a str,
    /// HTML, which is not escaped.
    pub body: &'a [&'a str],
    pub style: &'a str,
    /// JSON for the scripts, which find it in the element `#data`.
    pub data: Option<&'a str>,
    /// They run in this order, and share one scope.
    pub scripts: &'a [&'a str],
}

impl Page<'_> {
    pub fn html(&self) -> String {
        let shared = [include_str!("../templates/page.js"), include_str!("../templates/terms.js")];
        let values = context! {
            title => self.title,
            styles => [include_str!("../templates/page.css"), self.style].map(markup),
            body => self.body.iter().copied().map(markup).collect::<Value>(),
            // With no `<` in it, nothing in the data can end its element.
            data => self.data.map(|data| markup(data.replace('<', "\\u003c"))),
            scripts => shared.iter().chain(self.scripts).copied().map(markup).collect::<Value>(),
        };
        render_own(include_str!("../templates/page.html"), values)
    }
}
