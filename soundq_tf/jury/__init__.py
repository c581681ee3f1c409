"""Jury sheets: screening, agreement, scores and grades. ``verdict.judge_sheet`` does all of it."""
