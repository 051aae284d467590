//! Runs a model's Jinja chat template as transformers does.

use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use maskloom::ToolStyle;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Value};
use minijinja::{Environment, Error, ErrorKind};
use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};

use crate::PromptError;

/// Ample for a body of messages, and an end to a template that loops.
const FUEL: u64 = 20_000_000;

pub(crate) struct TemplateSource {
    pub(crate) jinja: Option<String>,
    pub(crate) bos: String,
    pub(crate) eos: String,
}

pub(super) struct Template {
    environment: Environment<'static>,
    tool_style: Option<ToolStyle>,
}

impl Template {
    pub(super) fn new(source: TemplateSource) -> Result<Self, String> {
        let jinja = source.jinja.ok_or("there is no chat template; use an instruct model")?;
        let styles = [
            ("<tool_call>", ToolStyle::Hermes),
            ("[ARGS]", ToolStyle::MistralArgs),
            ("[AVAILABLE_TOOLS]", ToolStyle::Mistral),
            ("<|start_header_id|>ipython", ToolStyle::Llama3),
        ];
        let known = styles.into_iter().find(|(sign, _)| jinja.contains(sign));
        let tool_style = known.map(|(_, style)| style).filter(|_| jinja.contains("tools"));

        let mut environment = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        environment.set_syntax(syntax.map_err(|error| error.to_string())?);
        environment.set_fuel(Some(FUEL));
        environment.set_debug(false);
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_filter("tojson", tojson);
        environment.add_function("raise_exception", |message: String| -> Result<(), Error> {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_function("strftime_now", |format: &str| {
            let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            date(format, since.as_secs() / 86_400)
        });
        environment.add_global("bos_token", source.bos);
        environment.add_global("eos_token", source.eos);
        environment.add_global("add_generation_prompt", true);
        environment.add_global("enable_thinking", false);
        environment
            .add_template_owned("chat", jinja)
            .map_err(|error| format!("the chat template cannot be read: {error}"))?;
        Ok(Self { environment, tool_style })
    }

    pub(super) fn tool_style(&self) -> Option<ToolStyle> {
        self.tool_style
    }

    pub(super) fn render(&self, context: Value) -> Result<String, PromptError> {
        let text = self.environment.get_template("chat").and_then(|chat| chat.render(context));
        text.map_err(|error| PromptError::Template(error.to_string()))
    }
}

/// The date `days` after 1970, in those `strftime` codes that templates use.
fn date(format: &str, mut days: u64) -> String {
    const MONTHS: &str =
        "January February March April May June July August September October November December";
    let (mut year, mut month) = (1970u32, 0);
    loop {
        let leap = year.is_multiple_of(if year.is_multiple_of(100) { 400 } else { 4 });
        let length = [31, 28 + u64::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month];
        let Some(left) = days.checked_sub(length) else { break };
        (days, year, month) = (left, year + u32::from(month == 11), (month + 1) % 12);
    }
    let name = MONTHS.split(' ').nth(month).unwrap_or_default();
    (format.replace("%Y", &year.to_string()).replace("%B", name).replace("%b", &name[..3]))
        .replace("%m", &format!("{:02}", month + 1))
        .replace("%d", &format!("{:02}", days + 1))
}

/// Jinja's own filter escapes for HTML. transformers replaces it with `json.dumps`.
fn tojson(value: &Value, options: Kwargs) -> Result<String, Error> {
    Ok(match options.get::<Option<usize>>("indent")? {
        Some(width) => write(value, PrettyFormatter::with_indent(&vec![b' '; width.min(16)])),
        None => dumps(value),
    })
}

/// JSON on one line, spaced as Python spaces it.
pub(super) fn dumps(value: &Value) -> String {
    write(value, Spaced)
}

fn write(value: &Value, formatter: impl Formatter) -> String {
    let mut bytes = Vec::new();
    match value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter)) {
        Ok(()) => String::from_utf8_lossy_owned(bytes),
        Err(_) => value.to_string(),
    }
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(
        &mut self,
        w: &mut W,
        first: bool,
    ) -> io::Result<()> {
        w.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        w: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(w, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, w: &mut W) -> io::Result<()> {
        w.write_all(b": ")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_follow_the_calendar() {
        assert_eq!(super::date("%Y-%m-%d", 0), "1970-01-01");
        assert_eq!(super::date("%d %b %Y", 19_782), "29 Feb 2024");
        assert_eq!(super::date("%B %d, %Y", 47_541), "March 01, 2100");
    }
}
