# docs/settings.md describes every key. Keys and tokens go in .env.
language: en                # or zh
timezone: Asia/Shanghai
watchlist: []               # for example [600519, 300750, 00700, NVDA]

# Without a model, reports hold figures and rules only.
# models:
#   heavy: {provider: anthropic, model: claude-opus-5-6}
#   light: {provider: openai, model: qwen3, base_url: "http://127.0.0.1:11434/v1"}
#   vision: {provider: anthropic, model: claude-opus-5-6}   # for pictures and video: docs/inbox.md
#   transcription: {model: whisper-1}                       # for sound
#   daily_budget_usd: 5

# Without TELEGRAM_BOT_TOKEN, messages go to the console.
# telegram: {owner_id: 123456}
