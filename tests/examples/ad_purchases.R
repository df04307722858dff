set.seed(42)
users <- data.frame(gender = sample(c("Female", "Male"), 400, replace = TRUE))
users$age <- sample(18:60, 400, replace = TRUE)
users$salary <- 1000 * sample(15:150, 400, replace = TRUE)
users$bought <- rbinom(400, 1, plogis(-12 + 0.21 * users$age + 0.000035 * users$salary))
users$bought <- factor(users$bought, levels = 0:1, labels = c("no", "yes"))
users$gender <- relevel(factor(users$gender), ref = "Male")
summary(users)

fit <- glm(bought ~ gender + age + I(salary / 1000), family = binomial, data = users)
summary(fit)
drop1(fit, test = "LRT")

targeted <- fitted(fit) > 0.7
addmargins(table(targeted, bought = users$bought))
guess <- factor(targeted, labels = c("no", "yes"))
result <- caret::confusionMatrix(guess, users$bought, positive = "yes", mode = "prec_recall")
writeLines(sprintf("Precision, the share of the targeted who bought: %.4f", result$byClass["Precision"]))
writeLines(sprintf("Recall, the share of the buyers who were targeted: %.4f", result$byClass["Recall"]))
result

scored <- ROCR::prediction(fitted(fit), users$bought)
balance <- ROCR::performance(scored, "f")
best <- which.max(balance@y.values[[1]])
writeLines(sprintf(
  "F1, which balances precision and recall, peaks at %.4f with a cutoff of %.4f.",
  balance@y.values[[1]][best], balance@x.values[[1]][best]
))
area <- function(x) ROCR::performance(ROCR::prediction(x, users$bought), "auc")@y.values[[1]]
writeLines(sprintf("The area under the ROC curve of the chances is %.4f.", area(fitted(fit))))
writeLines(sprintf("That of the yes-or-no decisions is %.4f: they have lost the ranking.", area(+targeted)))
