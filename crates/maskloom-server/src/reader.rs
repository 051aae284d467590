//! Splits a model's text, as it comes, into prose and tool calls, and watches for stop sequences.
//!
//! The grammar has already made the text well formed, so this only finds the seams.
//!
//! Invariant: the pieces do not depend on how the text was cut into tokens, and a stop sequence is
//! looked for only in prose, never in JSON.

use maskloom::ToolStyle;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    /// Prose, or a JSON answer.
    Text(String),
    /// A call of this tool begins.
    Call(String),
    /// More of the latest call's arguments.
    Arguments(String),
}

#[derive(Clone)]
pub(crate) struct Reader {
    state: State,
    /// Text whose meaning depends on what follows.
    held: String,
    stops: Vec<String>,
    /// How calls are written, if any may come.
    style: Option<ToolStyle>,
    triggers: Vec<String>,
}

#[derive(Clone)]
enum State {
    /// White space here is dropped: it is a tokenizer's leading space, or padding around a call.
    BeforeProse,
    Prose,
    /// The first character tells a JSON answer from calls.
    Undecided,
    /// All the rest is a JSON answer.
    Json,
    /// All the text is the arguments of this tool, whose call is announced first.
    OnlyArguments(Option<String>),
    /// In a call, before its arguments.
    Heading,
    Arguments(Nesting),
    /// After a Hermes call's arguments. In the other styles only calls can follow a call.
    Closing,
}

impl Reader {
    fn new(state: State) -> Self {
        Self { state, held: String::new(), stops: Vec::new(), style: None, triggers: Vec::new() }
    }

    /// Reads prose, which `continues` a text of the client's or else starts afresh.
    pub(crate) fn text(stops: Vec<String>, continues: bool) -> Self {
        Self { stops, ..Self::new(if continues { State::Prose } else { State::BeforeProse }) }
    }

    pub(crate) fn json() -> Self {
        Self::new(State::Json)
    }

    pub(crate) fn arguments(tool: &str) -> Self {
        Self::new(State::OnlyArguments(Some(tool.to_owned())))
    }

    pub(crate) fn json_or_calls(style: ToolStyle) -> Self {
        Self::new(State::Undecided).with_calls(style)
    }

    pub(crate) fn with_calls(self, style: ToolStyle) -> Self {
        Self { style: Some(style), triggers: style.triggers(), ..self }
    }

    /// Returns what `text` settles, and the stop sequence that ends the answer, if one came.
    pub(crate) fn read(&mut self, text: &str, is_last: bool) -> (Vec<Piece>, Option<String>) {
        self.held += text;
        let (mut pieces, mut stop) = (Vec::new(), None);
        while let Some(next) = self.step(is_last, &mut pieces, &mut stop) {
            self.state = next;
        }
        pieces
            .retain(|piece| !matches!(piece, Piece::Text(t) | Piece::Arguments(t) if t.is_empty()));
        (pieces, stop)
    }

    /// Uses up what the present state can, and gives the next state if there is one.
    fn step(
        &mut self,
        is_last: bool,
        pieces: &mut Vec<Piece>,
        stop: &mut Option<String>,
    ) -> Option<State> {
        let (held, triggers) = (&mut self.held, &self.triggers);
        match &mut self.state {
            State::BeforeProse => {
                // A stop sequence is often a line break, and counts even here.
                let is_stop = |c: char| self.stops.iter().any(|stop| stop.starts_with(c));
                let rest = held.trim_start_matches(|c: char| c.is_whitespace() && !is_stop(c));
                *held = rest.to_owned();
                (!held.is_empty()).then_some(State::Prose)
            }
            State::Prose => {
                let seams = self.stops.iter().chain(triggers).map(String::as_str);
                let (at, seam) = first_seam(held, seams, is_last);
                pieces.push(Piece::Text(held.drain(..at).collect()));
                let seam = seam?;
                if triggers.iter().any(|trigger| trigger == seam) {
                    return Some(State::Heading);
                }
                *stop = Some(seam.to_owned());
                None
            }
            State::Undecided => {
                let start = held.trim_start();
                let is_call = triggers.iter().any(|trigger| start.starts_with(trigger));
                let could_be = triggers.iter().any(|trigger| trigger.starts_with(start));
                if is_call { Some(State::Heading) } else { (!could_be).then_some(State::Json) }
            }
            State::Json => {
                pieces.push(Piece::Text(std::mem::take(held)));
                None
            }
            State::OnlyArguments(tool) => {
                pieces.extend(tool.take().map(Piece::Call));
                pieces.push(Piece::Arguments(std::mem::take(held)));
                None
            }
            State::Heading => {
                let (name, rest) = heading(held, self.style?)?;
                pieces.push(Piece::Call(name.to_owned()));
                *held = rest.to_owned();
                Some(State::Arguments(Nesting::default()))
            }
            State::Arguments(nesting) => {
                let end = held.bytes().position(|byte| nesting.is_closed_by(byte)).map(|at| at + 1);
                pieces.push(Piece::Arguments(held.drain(..end.unwrap_or(held.len())).collect()));
                end.map(|_| match self.style {
                    Some(ToolStyle::Hermes) => State::Closing,
                    _ => State::Heading,
                })
            }
            State::Closing => {
                *held = held.split_once("</tool_call>")?.1.to_owned();
                Some(State::BeforeProse)
            }
        }
    }
}

/// Where the seam that ends first starts, and which it is; or how much of `text` can start none.
fn first_seam<'a>(
    text: &str,
    seams: impl Iterator<Item = &'a str> + Clone,
    is_last: bool,
) -> (usize, Option<&'a str>) {
    let found = seams.clone().filter_map(|seam| Some((text.find(seam)?, seam)));
    if let Some((at, seam)) = found.min_by_key(|&(at, seam)| (at + seam.len(), at)) {
        return (at, Some(seam));
    }
    let could_start =
        |&at: &usize| !is_last && seams.clone().any(|seam| seam.starts_with(&text[at..]));
    (text.char_indices().map(|(at, _)| at).find(could_start).unwrap_or(text.len()), None)
}

/// The tool's name and the start of its arguments, once both have come.
fn heading(text: &str, style: ToolStyle) -> Option<(&str, &str)> {
    let (before, after) = match style {
        ToolStyle::MistralArgs => ("[TOOL_CALLS]", "[ARGS]"),
        _ => (r#""name": ""#, "\""),
    };
    let (name, rest) = text.split_once(before)?.1.split_once(after)?;
    Some((name, &rest[rest.find('{')?..]))
}

/// How deep a JSON object is, byte by byte.
#[derive(Clone, Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    fn is_closed_by(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => {}
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' if self.depth <= 1 => return true,
            b'}' | b']' => self.depth -= 1,
            _ => {}
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads `text` in pieces of every size. Calls show as `«name»`, a stop as `⊣stop`.
    #[track_caller]
    fn check(reader: &Reader, text: &str, expected: &str) {
        let characters: Vec<char> = text.chars().collect();
        for size in 1..=characters.len() {
            let (mut reader, mut shown, mut in_call) = (reader.clone(), String::new(), false);
            let chunks = characters.chunks(size).map(|chunk| (String::from_iter(chunk), false));
            for (chunk, is_last) in chunks.chain([(String::new(), true)]) {
                let (pieces, stop) = reader.read(&chunk, is_last);
                for piece in pieces {
                    let was_in_call =
                        std::mem::replace(&mut in_call, !matches!(piece, Piece::Text(_)));
                    shown += &match piece {
                        Piece::Text(text) if was_in_call => format!("¶{text}"),
                        Piece::Text(text) | Piece::Arguments(text) => text,
                        Piece::Call(name) => format!("«{name}»"),
                    };
                }
                if let Some(stop) = stop {
                    shown += &format!("⊣{stop}");
                    break;
                }
            }
            assert_eq!(shown, expected, "in pieces of {size}");
        }
    }

    fn prose(stops: &[&str]) -> Reader {
        Reader::text(stops.iter().map(|&stop| stop.to_owned()).collect(), false)
    }

    #[test]
    fn prose_ends_at_the_first_stop_to_be_completed() {
        check(&prose(&["END"]), " é ENEND more", "é EN⊣END");
        check(&prose(&["abcd", "bc"]), "xabcd", "xa⊣bc");
        check(&prose(&["END"]), "almost EN", "almost EN");
        check(&prose(&["\n"]), "\nlate", "⊣\n");
        check(&Reader::text(Vec::new(), true), " goes on", " goes on");
    }

    #[test]
    fn calls_are_found_in_each_style_and_no_stop_cuts_them() {
        let arguments = r#"{"a": ["}\"", "</tool_call>END"]}"#;
        let call = |key| format!(r#"{{"name": "arguments", "{key}": {arguments}}}"#);
        let (shown, reader) = (format!("«arguments»{arguments}"), prose(&["END"]));
        let hermes = format!("<tool_call>\n{}\n</tool_call>", call("arguments"));
        check(
            &reader.clone().with_calls(ToolStyle::Hermes),
            &format!("Hm <{hermes}\n{hermes}\nok END"),
            &format!("Hm <{shown}{shown}¶ok ⊣END"),
        );
        check(
            &reader.clone().with_calls(ToolStyle::Llama3),
            &format!("<|python_tag|>{0}; {0}", call("parameters")),
            &format!("{shown}{shown}"),
        );
        check(
            &reader.clone().with_calls(ToolStyle::MistralArgs),
            &format!("So[TOOL_CALLS]arguments[ARGS]{arguments}[TOOL_CALLS]f[ARGS] {{}}"),
            &format!("So{shown}«f»{{}}"),
        );
        check(
            &reader.with_calls(ToolStyle::Mistral),
            &format!("[TOOL_CALLS] [{0}, {0}]", call("arguments")),
            &format!("{shown}{shown}"),
        );
    }

    #[test]
    fn a_llama_call_is_found_in_each_layout() {
        let reader = prose(&[]).with_calls(ToolStyle::Llama3);
        for call in [
            r#"{"type": "function", "name": "f", "parameters": {"a": 1}}"#,
            r#"{ "name": "f", "parameters": {"a": 1} }"#,
            "{\n  \"type\": \"function\",\n  \"name\": \"f\",\n  \"parameters\": {\"a\": 1}\n}",
        ] {
            check(&reader, &format!("So {{{call}; {call}"), r#"So {«f»{"a": 1}«f»{"a": 1}"#);
        }
        check(&reader, r#"{ "type": "fun" }"#, r#"{ "type": "fun" }"#);
    }

    #[test]
    fn a_json_answer_is_never_taken_for_a_call() {
        let reader = Reader::json_or_calls(ToolStyle::Mistral);
        check(&reader, r#"["[TOOL_CALLS]"]"#, r#"["[TOOL_CALLS]"]"#);
        check(&reader, r#"[TOOL_CALLS][{"name": "f", "arguments": {}}]"#, "«f»{}");
        check(&Reader::arguments("f"), r#"{"a": 1}"#, r#"«f»{"a": 1}"#);
    }
}
