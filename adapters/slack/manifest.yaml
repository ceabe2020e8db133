display_information:
  name: Hartline
  description: Runs code for your team, and posts the results in the thread.
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: hartline
    always_online: true
  slash_commands:
    - command: /hartline
      description: Control Hartline
      usage_hint: help | new | stop | status | model [name] | skills [words] | memory [words] | forget | files [name] | code [port] | run | retry | schedule | schedules | usage | access | console
      should_escape: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:read
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:read
      - mpim:history
      - mpim:read
      - reactions:write
      - usergroups:read
      - users:read
settings:
  event_subscriptions:
    bot_events:
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  interactivity:
    is_enabled: true
  org_deploy_enabled: false
  socket_mode_enabled: true
  token_rotation_enabled: false
