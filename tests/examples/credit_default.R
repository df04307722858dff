Default <- ISLR::Default
summary(Default)

linear <- lm(I(default == "Yes") ~ balance, Default)
logistic <- glm(default ~ balance, family = binomial, data = Default)
balances <- data.frame(balance = c(0, 1000, 2000, 2500), row.names = c("$0", "$1000", "$2000", "$2500"))
round(cbind(linear = predict(linear, balances), logistic = predict(logistic, balances, type = "response")), 4)

fit <- update(logistic, . ~ . + income + student)
summary(fit)
odds_ratios <- function(model) round(exp(cbind(`odds ratio` = coef(model), confint(model)))[-1, ], 5)
odds_ratios(fit)
odds_ratios(update(fit, . ~ scale(balance) + scale(income) + student))

guess <- predict(MASS::lda(default ~ balance + student, Default))
table(guess = guess$class, truth = Default$default)
chance <- guess$posterior[, "Yes"]
table(flagged = chance > 0.2, truth = Default$default)
writeLines(sprintf(
  "Area under the ROC curve: %.4f for LDA, %.4f for logistic regression",
  pROC::auc(Default$default, chance), pROC::auc(Default$default, fitted(fit))
))
