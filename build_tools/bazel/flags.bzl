"""The rule behind `--@devbin//:mode` and `--@devbin//:targets`. The tool checks their values."""

visibility("private")

FlagInfo = provider(doc = "The value of a build flag.", fields = ["value"])

text_flag = rule(
    implementation = lambda ctx: [FlagInfo(value = ctx.build_setting_value)],
    build_setting = config.string(flag = True),
)
