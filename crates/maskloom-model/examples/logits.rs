//! Prints a model's prompts and logits, for the scripts in `checks` to compare with transformers.
//!
//! Usage: `logits MODEL USER_MESSAGE`

use maskloom_model::{Chat, Message, Model, ToolCall, ToolSpec};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, message] = &arguments[..] else {
        return Err("usage: logits MODEL USER_MESSAGE".into());
    };
    let model = Model::load(model)?;
    let mut chat = Chat { messages: vec![Message::User(message.clone())], ..Chat::default() };
    let tokens = model.prompt(&chat)?;

    let (name, id) = (String::from("find"), String::from("1"));
    let parameters = r#"{"type": "object", "properties": {"who": {"type": "string"}}}"#.into();
    chat.tools.push(ToolSpec { name: name.clone(), description: "Finds <é>.".into(), parameters });
    let call = ToolCall { id: id.clone(), name, arguments: r#"{"who": "Ada"}"#.into() };
    chat.messages.push(Message::Assistant { text: String::new(), calls: vec![call] });
    chat.messages.push(Message::ToolResult { call_id: id, text: "Found.".into() });

    let (tool_tokens, logits) = (model.prompt(&chat)?, model.logits(&tokens)?);
    println!(
        "{}",
        serde_json::json!({"tokens": tokens, "tool_tokens": tool_tokens, "logits": logits})
    );
    Ok(())
}
