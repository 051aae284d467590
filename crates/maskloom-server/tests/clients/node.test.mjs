// The official Node package, against the server that OPENAI_BASE_URL names.

import assert from "node:assert/strict";
import test from "node:test";

import OpenAI from "openai";
import { zodFunction, zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { z } from "zod";

const client = new OpenAI({ maxRetries: 0 });
const Person = z.object({ name: z.string().max(30), age: z.number().int().min(0).max(150) });
const input = "Ada Lovelace is 36 years old. Extract the person.";
const common = { model: "both", temperature: 0 };
const chat = { ...common, messages: [{ role: "user", content: input }] };

test("chat completions parse with Zod, whole and streamed", async () => {
  const request = { ...chat, response_format: zodResponseFormat(Person, "person") };
  const whole = await client.chat.completions.parse(request);
  assert.match(whole.choices[0].message.parsed.name, /Ada/);

  let text = "";
  const stream = client.chat.completions.stream(request).on("content", (piece) => (text += piece));
  const final = await stream.finalChatCompletion();
  assert.deepEqual(final.choices[0].message.parsed, whole.choices[0].message.parsed);
  assert.equal(text, whole.choices[0].message.content);
});

test("responses parse with Zod, whole and streamed", async () => {
  const request = { ...common, input, text: { format: zodTextFormat(Person, "person") } };
  const whole = await client.responses.parse(request);
  assert.match(whole.output_parsed.name, /Ada/);
  const final = await client.responses.stream(request).finalResponse();
  assert.deepEqual(final.output_parsed, whole.output_parsed);
});

test("a forced tool streams", async () => {
  const stream = client.chat.completions.stream({
    ...chat,
    tools: [zodFunction({ name: "save", parameters: Person })],
    tool_choice: { type: "function", function: { name: "save" } },
  });
  const [call] = (await stream.finalChatCompletion()).choices[0].message.tool_calls;
  assert.match(call.function.parsed_arguments.name, /Ada/);
});

test("a refusal is the package's own error", async () => {
  const request = { ...chat, model: "neither", response_format: { type: "json_object" } };
  await assert.rejects(client.chat.completions.create(request), OpenAI.BadRequestError);
});
